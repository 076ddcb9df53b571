//! Helm's `--set` syntax: `a.b=1,list[0].name=x,items={p,q},dotted\.key=y`.

use std::iter::Peekable;
use std::str::{Chars, FromStr};

use serde_json::Value;

use super::{Key, Step};
use crate::error::{Error, Result};
use crate::text::{excerpt, yaml};
use crate::values;

const MAX_INDEX: usize = 1000;

#[derive(Debug, Clone)]
pub struct Assignments(Vec<(Key, Value)>);

impl Assignments {
    pub fn apply(&self, tree: &mut Value) {
        self.0
            .iter()
            .for_each(|(key, value)| values::set(tree, key, value.clone()));
    }
}

impl FromStr for Assignments {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut input = text.chars().peekable();
        let mut assignments = Vec::new();
        while input.peek().is_some() {
            let key = key(&mut input, assignments.last().map(|(key, _)| key))?;
            let value = value(&mut input, &key)?;
            assignments.push((key, value));
        }
        Ok(Self(assignments))
    }
}

type Input<'a> = Peekable<Chars<'a>>;

fn invalid(what: String) -> Error {
    Error::usage(what).hint(r"write KEY=VALUE, and a comma inside a value as `\,`")
}

/// Reads up to the first unescaped character of `stops`, and says which it was.
fn until(input: &mut Input<'_>, stops: &str) -> (String, Option<char>) {
    let mut text = String::new();
    while let Some(c) = input.next() {
        match c {
            '\\' => text.extend(input.next()),
            c if stops.contains(c) => return (text, Some(c)),
            c => text.push(c),
        }
    }
    (text, None)
}

/// `previous` is the key of the assignment before the comma.
fn key(input: &mut Input<'_>, previous: Option<&Key>) -> Result<Key> {
    let mut steps = Vec::new();
    loop {
        let (name, mut stop) = until(input, ".[=,");
        if name.trim().is_empty() {
            return Err(invalid("a key is empty".into()));
        }
        steps.push(Step::Name(name.trim().into()));
        while stop == Some('[') {
            let index = until(input, "]")
                .0
                .parse()
                .ok()
                .filter(|index| *index <= MAX_INDEX);
            steps.push(Step::Index(index.ok_or_else(|| {
                invalid(format!("an index must be from 0 to {MAX_INDEX}"))
            })?));
            stop = input.next();
        }
        match stop {
            _ if steps.len() > yaml::MAX_DEPTH => {
                return Err(invalid(format!(
                    "a key has more than {} parts",
                    yaml::MAX_DEPTH
                )));
            }
            Some('=') => return Ok(Key(steps)),
            Some('.') => {}
            // It is not quoted, as it may be the rest of a password that has a comma.
            _ if let Some(previous) = previous => {
                return Err(invalid(format!(
                    "the key that follows `{previous}` has no value"
                )));
            }
            _ => {
                return Err(invalid(format!(
                    "`{}` has no value",
                    excerpt(&Key(steps).to_string())
                )));
            }
        }
    }
}

fn value(input: &mut Input<'_>, key: &Key) -> Result<Value> {
    if input.next_if_eq(&'{').is_none() {
        return Ok(typed(until(input, ",").0, key));
    }
    let mut items = Vec::new();
    loop {
        let (item, stop) = until(input, ",}");
        if !item.is_empty() || !items.is_empty() || stop == Some(',') {
            items.push(typed(item, key));
        }
        match stop {
            Some(',') => {}
            Some(_) => break,
            None => {
                return Err(invalid(format!(
                    "the list for `{key}` has no closing brace"
                )));
            }
        }
    }
    input.next_if_eq(&',');
    Ok(items.into())
}

fn typed(text: String, key: &Key) -> Value {
    match text.to_lowercase().as_str() {
        "null" => Value::Null,
        "true" => true.into(),
        "false" => false.into(),
        _ if yaml::TEXT_KEYS.contains(&key.last_name())
            || (text.starts_with('0') && text != "0") =>
        {
            text.into()
        }
        _ => text
            .parse::<i64>()
            .map_or_else(|_| text.into(), Value::from),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn tree(text: &str) -> Result<Value> {
        let mut tree = json!({});
        text.parse::<Assignments>()?.apply(&mut tree);
        Ok(tree)
    }

    #[test]
    fn helm_syntax_is_read() {
        let expected = json!({
            "a": {"b": 1, "version": "550", "c.d": "x,y=z"},
            "env": [null, {"on": true}], "list": ["p", "007"], "gone": null, "none": [],
        });
        let typed =
            r"a.b=1,a.version=550,a.c\.d=x\,y=z,env[1].on=TRUE,list={p,007},gone=null,none={}";
        assert_eq!(tree(typed).unwrap(), expected);
    }

    #[test]
    fn mistakes_and_excesses_are_refused() {
        for typed in [
            "a",
            "a=1,b",
            "=1",
            "a..b=1",
            "a[x]=1",
            "a[99999999]=1",
            "a={1",
            &format!("{}a=1", "a.".repeat(9999)),
        ] {
            assert!(tree(typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn what_follows_a_comma_in_a_password_is_not_quoted() {
        let refusal = tree("db.password=first,second").unwrap_err().to_string();
        assert!(
            refusal.contains("db.password") && !refusal.contains("second"),
            "{refusal}"
        );
    }

    #[test]
    fn escaped_text_arrives_unchanged() {
        let alphabet: Vec<char> = r"ab.,=[]{}\驱".chars().collect();
        let mut random = fastrand::Rng::with_seed(3);
        let mut word = || {
            (0..random.usize(1..6))
                .map(|_| alphabet[random.usize(..alphabet.len())])
                .collect::<String>()
        };
        let escape = |text: &str| text.chars().flat_map(|c| ['\\', c]).collect::<String>();
        for _ in 0..2000 {
            let (name, text) = (word(), word());
            assert_eq!(
                tree(&format!("{}={}", escape(&name), escape(&text))).unwrap(),
                json!({&name: &text})
            );
            drop(tree(&format!("{name}{text}")));
        }
    }
}
