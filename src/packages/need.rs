//! Relations between packages: dpkg's syntax, and rpm's with its boolean forms.

use std::cmp::Ordering;
use std::fmt;

use super::{Package, PackageManager};
use crate::text::join;

const MAX_NESTING: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Atom<'a> {
    pub name: &'a str,
    /// Empty when any version will do.
    pub operator: &'a str,
    pub version: &'a str,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Dependency<'a> {
    /// One package must meet all of these. There are several only for rpm's `with`.
    One(Vec<Atom<'a>>),
    Any(Vec<Dependency<'a>>),
    All(Vec<Dependency<'a>>),
    /// The condition, what is needed when it holds, and what otherwise.
    If(Box<[Dependency<'a>; 3]>),
}

impl<'a> Dependency<'a> {
    pub fn name(name: &'a str) -> Self {
        Self::One(vec![Atom {
            name,
            operator: "",
            version: "",
        }])
    }

    pub fn exactly(name: &'a str, version: &'a str) -> Self {
        Self::One(vec![Atom {
            name,
            operator: "=",
            version,
        }])
    }

    /// Each entry of a `requires` or `conflicts` list.
    pub fn list(text: &'a str, manager: PackageManager) -> impl Iterator<Item = Self> {
        entries(text, manager).map(move |entry| match manager {
            PackageManager::Apt => Self::Any(
                entry
                    .split('|')
                    .map(|choice| Self::One(vec![atom(choice, manager)]))
                    .collect(),
            ),
            PackageManager::Dnf => boolean(entry, 0),
        })
    }
}

fn entries(text: &str, manager: PackageManager) -> impl Iterator<Item = &str> {
    text.split(if manager == PackageManager::Apt {
        ','
    } else {
        '\n'
    })
    .map(str::trim)
    .filter(|entry| !entry.is_empty())
}

fn atom(text: &str, manager: PackageManager) -> Atom<'_> {
    let (name, rest) = text
        .trim()
        .split_once(if manager == PackageManager::Apt {
            '('
        } else {
            ' '
        })
        .unwrap_or((text.trim(), ""));
    let (name, rest) = match manager {
        // `python3:any` is met by the one architecture that we resolve for.
        PackageManager::Apt => (
            name.trim().split(':').next().unwrap_or_default(),
            rest.split(')').next().unwrap_or_default().trim(),
        ),
        PackageManager::Dnf => (name, rest.trim()),
    };
    let version = rest.trim_start_matches(['<', '>', '=']);
    Atom {
        name,
        operator: &rest[..rest.len() - version.len()],
        version: version.trim(),
    }
}

/// Reads `(a or (b if c))`. Names may hold brackets of their own, as in `perl(strict)`.
fn boolean(text: &str, nesting: usize) -> Dependency<'_> {
    let inner = text
        .strip_prefix('(')
        .and_then(|rest| rest.strip_suffix(')'))
        .filter(|_| nesting < MAX_NESTING);
    let Some(inner) = inner else {
        return Dependency::One(vec![atom(text, PackageManager::Dnf)]);
    };
    let (mut operands, mut keyword) = (Vec::new(), None);
    let (mut depth, mut start, mut position) = (0_isize, 0, 0);
    for word in inner.split(' ') {
        if depth == 0 && ["and", "or", "if", "unless", "else", "with", "without"].contains(&word) {
            operands.push(boolean(
                inner[start.min(position)..position].trim(),
                nesting + 1,
            ));
            keyword.get_or_insert(word);
            start = (position + word.len() + 1).min(inner.len());
        }
        depth += word.matches('(').count() as isize - word.matches(')').count() as isize;
        position += word.len() + 1;
    }
    operands.push(boolean(inner[start..].trim(), nesting + 1));
    let operand = |position: usize| {
        operands
            .get(position)
            .cloned()
            .unwrap_or(Dependency::All(Vec::new()))
    };
    match keyword {
        Some("and") => Dependency::All(operands),
        Some("or") => Dependency::Any(operands),
        Some("if") => Dependency::If(Box::new([operand(1), operand(0), operand(2)])),
        Some("unless") => Dependency::If(Box::new([operand(1), operand(2), operand(0)])),
        Some("with") => Dependency::One(
            operands
                .into_iter()
                .flat_map(|need| {
                    if let Dependency::One(atoms) = need {
                        atoms
                    } else {
                        Vec::new()
                    }
                })
                .collect(),
        ),
        _ => operand(0),
    }
}

/// Its own name and version, and then what it provides.
pub fn provided(package: &Package, manager: PackageManager) -> impl Iterator<Item = Atom<'_>> {
    let itself = Atom {
        name: &package.name,
        operator: "=",
        version: &package.version,
    };
    [itself]
        .into_iter()
        .chain(entries(&package.provides, manager).map(move |entry| atom(entry, manager)))
}

pub fn compare(manager: PackageManager, a: &str, b: &str) -> Ordering {
    match manager {
        _ if a == b => Ordering::Equal,
        PackageManager::Apt => a.parse::<debversion::Version>().ok().cmp(&b.parse().ok()),
        PackageManager::Dnf => rpm_version::rpm_evr_compare(a, b),
    }
}

impl Atom<'_> {
    pub fn is_met_by(&self, package: &Package, manager: PackageManager) -> bool {
        provided(package, manager)
            .any(|offer| offer.name == self.name && self.admits(offer.version, manager))
    }

    fn admits(&self, offered: &str, manager: PackageManager) -> bool {
        if self.operator.is_empty() || offered.is_empty() {
            // An offer with no version meets every version for rpm, and none for dpkg.
            return self.operator.is_empty() || manager == PackageManager::Dnf;
        }
        // rpm compares releases only where both sides have one.
        let [offered, wanted] = [offered, self.version].map(|version| match manager {
            PackageManager::Dnf if !(offered.contains('-') && self.version.contains('-')) => {
                version.split('-').next().unwrap_or_default()
            }
            _ => version,
        });
        self.operator
            .contains(match compare(manager, offered, wanted) {
                Ordering::Less => '<',
                Ordering::Equal => '=',
                Ordering::Greater => '>',
            })
    }
}

impl fmt::Display for Atom<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.operator.is_empty() {
            f.write_str(self.name)
        } else {
            write!(f, "{} ({} {})", self.name, self.operator, self.version)
        }
    }
}

impl fmt::Display for Dependency<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&match self {
            Self::One(atoms) => join(atoms, " with "),
            Self::Any(needs) => join(needs, " or "),
            Self::All(needs) => join(needs, " and "),
            Self::If(parts) => format!("{} if {}", parts[1], parts[0]),
        })
    }
}
