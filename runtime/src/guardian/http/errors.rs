//! What a server's error says, and whether to try again. The latter follows the official SDKs.

use std::time::{Duration, SystemTime};

use serde_json::Value;
use ureq::http::HeaderMap;

use crate::guardian::Fault;

/// `None` if the reply reports no error.
pub(super) fn fault(status: u16, headers: &HeaderMap, body: &Value) -> Option<Fault> {
    // Google's errors come as a list, and some gateways put a provider's into a 200.
    let body = body.get(0).unwrap_or(body);
    let places = [&body["error"], &body["choices"][0]["error"]];
    let error = places.into_iter().find(|error| !error.is_null());
    if status == 200 && error.is_none() {
        return None;
    }
    let error = error.or(body.get("errors")).or(body.get("detail")).unwrap_or(body);
    let error = error.get(0).unwrap_or(error);
    let message = [&error["message"], &error["msg"], error].into_iter().find_map(Value::as_str);
    let cause = match message {
        _ if (300..400).contains(&status) => format!("HTTP {status}: redirects are not followed"),
        Some(message) => format!("HTTP {status}: {message}"),
        None => format!("HTTP {status}"),
    };
    let header = |name| headers.get(name)?.to_str().ok().map(str::trim);
    let is = |kind: &str| error["code"] == kind || error["type"] == kind;
    let code = error["code"].as_u64().filter(|_| status == 200).unwrap_or(status.into());
    let may_pass = match header("x-should-retry") {
        Some("true") => true,
        Some("false") => false,
        _ if is("insufficient_quota") => false,
        _ => {
            matches!(code, 408 | 409 | 429 | 500..)
                || status == 200 && (is("server_error") || is("rate_limit_exceeded"))
        }
    };
    let wait = header("retry-after-ms").and_then(seconds).map(|wait| wait / 1000);
    let wait = wait.or_else(|| {
        header("retry-after").and_then(|value| seconds(value).or_else(|| until(value)))
    });
    Some(if may_pass {
        Fault::Passing(cause, wait.unwrap_or_default())
    } else {
        Fault::Lasting(cause)
    })
}

fn seconds(value: &str) -> Option<Duration> {
    let seconds = value.parse().ok().filter(|&seconds: &f64| seconds >= 0.0)?;
    Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

fn until(date: &str) -> Option<Duration> {
    httpdate::parse_http_date(date).ok()?.duration_since(SystemTime::now()).ok()
}
