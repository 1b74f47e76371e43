//! Verdicts and times, for people.

pub mod text;

/// Seconds since 1970, as a date and time in UTC.
pub fn time(seconds: u64) -> String {
    let timestamp =
        i64::try_from(seconds).ok().and_then(|seconds| jiff::Timestamp::from_second(seconds).ok());
    timestamp
        .map_or_else(|| format!("{seconds} seconds after 1970"), |timestamp| timestamp.to_string())
}
