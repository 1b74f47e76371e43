use std::time::{Duration, UNIX_EPOCH};

use execgate_compiler::{Release, SecretKey, seal};
use execgate_runtime::{Header, LoadError, Policy, Stack, Trust};
use execgate_testkit::{Dice, policy, properties, scripts};

#[test]
fn policies_can_be_shared_between_threads() {
    fn is_shareable<T: Send + Sync>() {}
    is_shareable::<Policy>();
    is_shareable::<Stack>();
    let policy = policy(scripts::RULES);
    let decide = || policy.decide("bad", &execgate_testkit::context()).decision();
    assert_eq!(std::thread::scope(|scope| scope.spawn(decide).join().unwrap()), decide());
}

#[test]
fn the_signature_covers_every_byte_of_the_header() {
    let key = SecretKey::generate().unwrap();
    let artifact = seal(&policy(""), Release { serial: 3, expires: Some(1000), key: Some(&key) });
    let at = |seconds| Trust::new([key.public_key()]).at(UNIX_EPOCH + Duration::from_secs(seconds));
    assert!(Policy::load(artifact.clone(), &at(999)).is_ok());
    assert_eq!(Policy::load(artifact.clone(), &at(1000)).unwrap_err(), LoadError::Expired(1000));
    for byte in (0..Header::LEN).chain([Header::LEN, artifact.len() - 1]) {
        let mut changed = artifact.clone();
        changed[byte] ^= 0x10;
        assert!(Policy::load(changed, &at(0)).is_err(), "{byte}");
    }
}

/// A header that fits, so that the damage reaches the tables.
#[test]
fn damaged_tables_are_refused_or_decide_without_a_panic() {
    let artifact = seal(&policy(properties::VARIED_RULES), Release::default());
    let refused = (0..400)
        .filter(|&seed| !properties::damaged_tables_are_safe(&artifact, &mut Dice::seeded(seed)))
        .count();
    // If nearly all were refused, no damage would be decided with; if nearly none, none would be found.
    assert!((100..375).contains(&refused), "{refused}");
}
