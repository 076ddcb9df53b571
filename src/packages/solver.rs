//! Which packages must be added to an installed system so that some needs are met.
//!
//! Like apt it goes depth first, leaves alone what already satisfies, and takes the first alternative
//! that works. It backs out of a choice only while exploring that choice.

use std::collections::BTreeMap;

use super::need::Dependency;
use super::{Index, Package};
use crate::error::{Error, Result};

const MAX_DEPTH: usize = 200;
/// Far beyond any real closure; it ends the search in an index that is full of dead ends.
const MAX_STEPS: usize = 100_000;

/// From the first need down to the one that nothing meets.
type Chain = Vec<String>;

struct Solver<'a> {
    offered: &'a Index,
    installed: &'a Index,
    /// By name. An entry hides the installed package of that name.
    chosen: BTreeMap<&'a str, &'a Package>,
    /// The order of choice, for backing out.
    trail: Vec<&'a Package>,
    steps: usize,
}

pub fn closure<'a>(
    needs: &[Dependency<'_>],
    offered: &'a Index,
    installed: &'a Index,
) -> Result<Vec<&'a Package>> {
    let mut solver = Solver {
        offered,
        installed,
        chosen: BTreeMap::new(),
        trail: Vec::new(),
        steps: 0,
    };
    let solved = needs
        .iter()
        .try_for_each(|need| solver.meet(need, 0))
        .and_then(|()| solver.repair());
    solved.map_err(|chain| {
        Error::failed(format!(
            "a dependency cannot be met:\n  {}",
            chain.join("\n  needs ")
        ))
        .hint("use a mirror that has the last one, or add it with `--package FILE`")
    })?;
    Ok(solver.chosen.into_values().collect())
}

impl<'a> Solver<'a> {
    fn needs(&self, list: &'a str) -> impl Iterator<Item = Dependency<'a>> + use<'a> {
        Dependency::list(list, self.offered.manager)
    }

    /// Whether `need` holds among the packages that `present` gives for a name.
    fn holds(&self, need: &Dependency<'_>, present: &dyn Fn(&str) -> Vec<&'a Package>) -> bool {
        match need {
            Dependency::One(atoms) => atoms.first().is_none_or(|first| {
                present(first.name).iter().any(|package| {
                    atoms
                        .iter()
                        .all(|atom| atom.is_met_by(package, self.offered.manager))
                })
            }),
            Dependency::Any(needs) => needs.iter().any(|need| self.holds(need, present)),
            Dependency::All(needs) => needs.iter().all(|need| self.holds(need, present)),
            Dependency::If(parts) => self.holds(
                &parts[if self.holds(&parts[0], present) { 1 } else { 2 }],
                present,
            ),
        }
    }

    fn is_met(&self, need: &Dependency<'_>) -> bool {
        self.holds(need, &|name| {
            let kept = self
                .installed
                .offering(name)
                .filter(|package| !self.chosen.contains_key(&*package.name));
            let is_chosen = |package: &&'a Package| {
                self.chosen
                    .get(&*package.name)
                    .is_some_and(|chosen| std::ptr::eq(*chosen, *package))
            };
            kept.chain(self.offered.offering(name).filter(is_chosen))
                .collect()
        })
    }

    fn clash(&self, a: &'a Package, b: &'a Package) -> bool {
        let refuses = |a: &'a Package, b: &'a Package| {
            self.needs(&a.conflicts)
                .any(|conflict| self.holds(&conflict, &|_| vec![b]))
        };
        a.name != b.name && (refuses(a, b) || refuses(b, a))
    }

    fn meet(&mut self, need: &Dependency<'_>, depth: usize) -> Result<(), Chain> {
        if self.is_met(need) {
            return Ok(());
        }
        let outcome = match need {
            Dependency::One(atoms) => {
                let name = atoms.first().map_or("", |atom| atom.name);
                let fits = |package: &&Package| {
                    atoms
                        .iter()
                        .all(|atom| atom.is_met_by(package, self.offered.manager))
                };
                let mut candidates: Vec<_> = self.offered.offering(name).filter(fits).collect();
                candidates.sort_by(|a, b| {
                    let order = |package: &'a Package| {
                        (
                            *package.name != *name,
                            self.installed.versions(&package.name).is_empty(),
                            package.rank,
                            &package.name,
                        )
                    };
                    order(a)
                        .cmp(&order(b))
                        .then_with(|| self.offered.preference(a, b))
                });
                self.first_that_works(candidates, |solver, package| solver.choose(package, depth))
            }
            Dependency::Any(needs) => self
                .first_that_works(needs, |solver, need| solver.meet(need, depth))
                .map_err(|chain| if chain.len() > 1 { chain } else { Chain::new() }),
            Dependency::All(needs) => needs.iter().try_for_each(|need| self.meet(need, depth)),
            Dependency::If(parts) => {
                self.meet(&parts[if self.is_met(&parts[0]) { 1 } else { 2 }], depth)
            }
        };
        outcome.map_err(|chain| {
            if chain.is_empty() {
                vec![format!("{need}, {}", self.why_not(need))]
            } else {
                chain
            }
        })
    }

    fn why_not(&self, need: &Dependency<'_>) -> String {
        let name = match need {
            Dependency::One(atoms) => atoms.first().map_or("", |atom| atom.name),
            Dependency::Any(needs) if needs.len() == 1 => return self.why_not(&needs[0]),
            _ => "",
        };
        match (self.chosen.get(name), self.offered.versions(name).first()) {
            (Some(chosen), _) => format!("but {chosen} is needed too"),
            (None, Some(newest)) => format!("but the newest on offer is {newest}"),
            (None, None) => "which no source has".into(),
        }
    }

    /// On failure, gives the chain of the first option that got anywhere.
    fn first_that_works<T>(
        &mut self,
        options: impl IntoIterator<Item = T>,
        attempt: impl Fn(&mut Self, T) -> Result<(), Chain>,
    ) -> Result<(), Chain> {
        let (mark, mut failure) = (self.trail.len(), Chain::new());
        for option in options {
            let Err(chain) = attempt(self, option) else {
                return Ok(());
            };
            for package in self.trail.split_off(mark) {
                self.chosen.remove(&*package.name);
            }
            if failure.is_empty() {
                failure = chain;
            }
        }
        Err(failure)
    }

    fn choose(&mut self, package: &'a Package, depth: usize) -> Result<(), Chain> {
        self.steps += 1;
        if self.chosen.contains_key(&*package.name) {
            return Err(Chain::new());
        }
        if depth > MAX_DEPTH || self.steps > MAX_STEPS {
            return Err(vec![format!(
                "{package}, where the search passed its limit of {MAX_DEPTH} levels or {MAX_STEPS} steps"
            )]);
        }
        if let Some(other) = self.trail.iter().find(|other| self.clash(package, other)) {
            return Err(vec![format!("{package}, which conflicts with {other}")]);
        }
        self.chosen.insert(&package.name, package);
        self.trail.push(package);
        let outcome = self
            .needs(&package.requires)
            .try_for_each(|need| self.meet(&need, depth + 1));
        outcome.map_err(|chain| [vec![package.to_string()], chain].concat())
    }

    /// Replacing a package can break those that were tied to its old version, or make a condition true.
    fn repair(&mut self) -> Result<(), Chain> {
        loop {
            let before = self.trail.len();
            for package in self.trail.clone() {
                self.needs(&package.requires)
                    .try_for_each(|need| self.meet(&need, 0))
                    .map_err(|chain| [vec![package.to_string()], chain].concat())?;
            }
            for package in &self.installed.packages {
                if !self.chosen.contains_key(&*package.name) {
                    self.mend(package);
                }
            }
            if self.trail.len() == before {
                return Ok(());
            }
        }
    }

    /// Where nothing helps, the package manager removes the installed package, which takes no download.
    fn mend(&mut self, installed: &'a Package) {
        let held_before = |need: &Dependency<'_>| {
            self.holds(need, &|name| self.installed.offering(name).collect())
        };
        let broken: Vec<_> = self
            .needs(&installed.requires)
            .filter(|need| !self.is_met(need) && held_before(need))
            .collect();
        let clashes = self
            .trail
            .iter()
            .any(|chosen| self.clash(chosen, installed));
        if broken.is_empty() && !clashes {
            return;
        }
        let others = self
            .offered
            .versions(&installed.name)
            .into_iter()
            .filter(|other| other.version != installed.version)
            .map(Some);
        drop(self.first_that_works(
            (!clashes).then_some(None).into_iter().chain(others),
            |solver, replacement| match replacement {
                Some(other) => solver.choose(other, 0),
                None => broken.iter().try_for_each(|need| solver.meet(need, 0)),
            },
        ));
    }
}
