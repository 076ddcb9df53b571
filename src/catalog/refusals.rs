//! What particular registries mean by their refusals.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::text::embedded;

#[derive(Deserialize)]
struct Table {
    refusal: Vec<Refusal>,
}

#[derive(Deserialize)]
struct Refusal {
    #[serde(default)]
    host: String,
    words: String,
    hint: String,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    embedded(include_str!(
        "../../vendor-manifests/registry-refusals.toml"
    ))
});

pub fn hint(host: &str, answer: &str) -> Option<&'static str> {
    let answer = answer.to_lowercase();
    TABLE
        .refusal
        .iter()
        .find(|refusal| host.contains(&refusal.host) && answer.contains(&refusal.words))
        .map(|refusal| refusal.hint.as_str())
}

#[cfg(test)]
mod tests {
    use super::hint;

    #[test]
    fn a_common_refusal_is_explained_only_for_its_own_registry() {
        let answer = "DENIED requested access to the resource is denied";
        assert!(
            hint("registry.cn-hangzhou.aliyuncs.com", answer)
                .unwrap()
                .contains("namespace")
        );
        assert_eq!(hint("site.example", answer), None);
    }
}
