//! Helpers for serde that several modules share.

use serde::de::DeserializeOwned;

/// Parses a table that is compiled into the binary; the tests load every one.
pub fn embedded<T: DeserializeOwned>(table: &str) -> T {
    ::toml::from_str(table).unwrap_or_else(|error| panic!("an embedded table is invalid: {error}"))
}

/// Serializes a type as its `Display` text and deserializes it through `FromStr`.
macro_rules! serde_as_text {
    ($($name:ty),+) => {$(
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
                <String as serde::Deserialize>::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )+};
}
pub(crate) use serde_as_text;
