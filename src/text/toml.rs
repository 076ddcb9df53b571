//! TOML as people type it: keys in any case, a lone item for a list, numbers for text.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use toml::de::{DeTable, DeValue};

use super::{blame_lookalike, excerpt, nearest, yaml};
use crate::error::{Error, Result};

pub struct Schema {
    /// Such as `profile`.
    pub name: &'static str,
    pub format: u32,
    pub keys: &'static [&'static str],
    /// For text that is not TOML.
    pub hint: &'static str,
}

/// `T` must have a default for every key.
pub fn parse<T: DeserializeOwned>(text: &str, schema: &Schema) -> Result<T> {
    let line = |offset: usize| format!("line {}", text[..offset].matches('\n').count() + 1);
    let table = DeTable::parse(text).map_err(|error| {
        let error = Error::usage(format!(
            "{}: {}",
            line(error.span().unwrap_or_default().start),
            error.message()
        ));
        blame_lookalike(error.hint(schema.hint), text)
    })?;
    let mut fields = serde_json::Map::new();
    for (key, value) in table.get_ref() {
        let at_line = |error: Error| error.context(line(key.span().start));
        let name = canonical(key.get_ref(), schema.keys).map_err(at_line)?;
        let value = to_json(value.get_ref(), name != "values");
        if name == "format"
            && value.as_str().and_then(|text| text.parse().ok()) != Some(schema.format)
        {
            let message = format!(
                "this gpubundle reads {} format {}, not {value}",
                schema.name, schema.format
            );
            return Err(at_line(Error::usage(message).hint("update gpubundle")));
        }
        if fields
            .insert(name.into(), reading::<T>(name, value).map_err(at_line)?)
            .is_some()
        {
            return Err(at_line(
                Error::usage(format!("`{name}` is given twice")).hint("keep one"),
            ));
        }
    }
    Ok(serde_json::from_value(fields.into())?)
}

/// The first way to read `value` that the field takes. Each field is tried alone, so that a mistake gets its own line.
fn reading<T: DeserializeOwned>(name: &str, value: Value) -> Result<Value> {
    let mut readings = vec![value.clone()];
    if let Some(text) = value.as_str().map(|text| text.trim().to_lowercase()) {
        readings.extend([
            json!([value]),
            json!(text),
            yaml::parse(&text).unwrap_or_default(),
        ]);
    }
    let mut complaints = Vec::new();
    for reading in readings.into_iter().filter(|reading| !reading.is_null()) {
        match serde_json::from_value::<T>(json!({name: reading})) {
            Ok(_) => return Ok(reading),
            Err(error) => complaints.push(error.to_string()),
        }
    }
    let telling = complaints
        .iter()
        .find(|complaint| !complaint.starts_with("invalid type"))
        .or(complaints.first());
    Err(Error::usage(format!(
        "`{name}`: {}",
        telling.cloned().unwrap_or_default()
    )))
}

fn canonical(key: &str, keys: &'static [&'static str]) -> Result<&'static str> {
    let plain = key.trim().to_lowercase().replace('-', "_");
    let known = keys
        .iter()
        .find(|known| **known == plain || **known == format!("{plain}s"));
    known.copied().ok_or_else(|| {
        Error::usage(format!("unknown key `{}`", excerpt(key))).hint(format!(
            "did you mean `{}`?",
            nearest(key, keys.iter().copied()).unwrap_or_default()
        ))
    })
}

/// With `as_text`, numbers keep their spelling, so that `driver = 550` reads as if it had quotes.
fn to_json(value: &DeValue<'_>, as_text: bool) -> Value {
    let number = |digits: String| {
        if as_text {
            digits.into()
        } else {
            serde_json::from_str(&digits).unwrap_or(digits.into())
        }
    };
    match value {
        DeValue::String(text) => text.as_ref().into(),
        DeValue::Integer(integer) => number(integer.to_string()),
        DeValue::Float(float) => number(float.as_str().to_owned()),
        DeValue::Boolean(on) => (*on).into(),
        DeValue::Datetime(moment) => moment.to_string().into(),
        DeValue::Array(items) => items
            .iter()
            .map(|item| to_json(item.get_ref(), as_text))
            .collect(),
        DeValue::Table(table) => table
            .iter()
            .map(|(key, item)| {
                (
                    key.get_ref().to_string(),
                    to_json(
                        item.get_ref(),
                        yaml::TEXT_KEYS.contains(&key.get_ref().as_ref()),
                    ),
                )
            })
            .collect(),
    }
}
