//! A request's JSON, as it is sent.

use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

/// Adds the user's `extra` fields. Tables merge, so that setting one key of `text` keeps the others.
pub(super) fn merge(request: &mut Value, extra: &Map<String, Value>) {
    for (key, value) in extra {
        match (&mut request[key], value) {
            (own @ Value::Object(_), Value::Object(extra)) => merge(own, extra),
            (own, _) => *own = value.clone(),
        }
    }
}

/// A value whose schemas have their properties in the order of `required`, where [`Value`] sorts them.
pub(super) struct InOrder<'a> {
    value: &'a Value,
    order: &'a [Value],
}

impl<'a> InOrder<'a> {
    pub fn of(value: &'a Value) -> Self {
        Self { value, order: &[] }
    }
}

impl Serialize for InOrder<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.value {
            Value::Array(items) => serializer.collect_seq(items.iter().map(InOrder::of)),
            Value::Object(fields) => {
                let required = self.value["required"].as_array().map_or(&[][..], Vec::as_slice);
                let mut fields = Vec::from_iter(fields);
                fields.sort_by_key(|&(key, _)| self.order.iter().position(|name| name == key));
                serializer.collect_map(fields.into_iter().map(|(key, value)| {
                    (
                        key,
                        InOrder { value, order: if key == "properties" { required } else { &[] } },
                    )
                }))
            }
            other => other.serialize(serializer),
        }
    }
}
