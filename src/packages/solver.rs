//! Works out which packages must be added to an installed system so that some dependencies are met.
//!
//! Like apt it goes depth first, leaves alone what already satisfies, and takes the first alternative
//! that works. It backs out of a choice only while exploring that choice.

use std::collections::BTreeMap;

use super::Package;
use super::dependency::{Atom, Dependency};
use super::index::PackageIndex;
use crate::error::{Error, Result};
use crate::messages::t;

const MAX_DEPTH: usize = 200;
/// This is far beyond any real closure. It ends the search in an index that is full of dead ends.
const MAX_STEPS: usize = 100_000;

/// Explains a failure: each package from the first one down, and then the dependency that nothing meets.
type Chain = Vec<String>;

struct Solver<'a> {
    available: &'a PackageIndex,
    installed: &'a PackageIndex,
    /// The key is the package's name. An entry hides the installed package of that name.
    chosen: BTreeMap<&'a str, &'a Package>,
    /// The trail has the chosen packages in the order of choice, for backing out.
    trail: Vec<&'a Package>,
    steps: usize,
}

/// One way to keep an installed package working after others were chosen.
enum Repair<'a> {
    AddDependencies,
    ReplaceWith(&'a Package),
}

/// Returns the available packages that must be added to the installed ones to meet `dependencies`, sorted by name.
pub fn closure<'a>(
    dependencies: &[Dependency<'_>],
    available: &'a PackageIndex,
    installed: &'a PackageIndex,
) -> Result<Vec<&'a Package>> {
    let mut solver = Solver {
        available,
        installed,
        chosen: BTreeMap::new(),
        trail: Vec::new(),
        steps: 0,
    };
    solver.meet_all(dependencies, 0).map_err(unmet)?;
    solver.repair().map_err(unmet)?;
    Ok(solver.chosen.into_values().collect())
}

fn unmet(chain: Chain) -> Error {
    let mut lines = Vec::new();
    for link in chain {
        if lines.is_empty() {
            lines.push(link);
        } else {
            lines.push(t!(packages_unmet_link, link));
        }
    }
    Error::failed(t!(packages_unmet, chain = lines.join("\n  "))).hint(t!(packages_unmet_hint))
}

/// Returns the name that the atoms of a [`Dependency::One`] ask for.
fn name_of<'a>(atoms: &[Atom<'a>]) -> &'a str {
    atoms.first().map_or("", |atom| atom.name)
}

impl<'a> Solver<'a> {
    fn parse(&self, list: &'a str) -> impl Iterator<Item = Dependency<'a>> + use<'a> {
        Dependency::list(list, self.available.manager)
    }

    fn fits(&self, package: &Package, atoms: &[Atom<'_>]) -> bool {
        atoms
            .iter()
            .all(|atom| atom.is_met_by(package, self.available.manager))
    }

    /// Tells whether `dependency` holds among the packages that `present` gives for a name.
    fn holds(
        &self,
        dependency: &Dependency<'_>,
        present: &dyn Fn(&str) -> Vec<&'a Package>,
    ) -> bool {
        match dependency {
            Dependency::One(atoms) if atoms.is_empty() => true,
            Dependency::One(atoms) => present(name_of(atoms))
                .iter()
                .any(|package| self.fits(package, atoms)),
            Dependency::Any(parts) => parts.iter().any(|part| self.holds(part, present)),
            Dependency::All(parts) => parts.iter().all(|part| self.holds(part, present)),
            Dependency::If {
                condition,
                then,
                otherwise,
            } => {
                if self.holds(condition, present) {
                    self.holds(then, present)
                } else {
                    self.holds(otherwise, present)
                }
            }
        }
    }

    fn is_chosen(&self, package: &Package) -> bool {
        self.chosen
            .get(&*package.name)
            .is_some_and(|chosen| std::ptr::eq(*chosen, package))
    }

    /// Returns the providers of `name` on the system as it would be with the choices so far.
    fn present_providers(&self, name: &str) -> Vec<&'a Package> {
        let kept = self
            .installed
            .providers(name)
            .filter(|package| !self.chosen.contains_key(&*package.name));
        let added = self
            .available
            .providers(name)
            .filter(|package| self.is_chosen(package));
        kept.chain(added).collect()
    }

    fn is_met(&self, dependency: &Dependency<'_>) -> bool {
        self.holds(dependency, &|name| self.present_providers(name))
    }

    fn was_met(&self, dependency: &Dependency<'_>) -> bool {
        self.holds(dependency, &|name| self.installed.providers(name).collect())
    }

    fn declares_conflict(&self, package: &'a Package, other: &'a Package) -> bool {
        self.parse(&package.conflicts)
            .any(|conflict| self.holds(&conflict, &|_| vec![other]))
    }

    fn conflict(&self, a: &'a Package, b: &'a Package) -> bool {
        a.name != b.name && (self.declares_conflict(a, b) || self.declares_conflict(b, a))
    }

    fn meet_all(&mut self, dependencies: &[Dependency<'_>], depth: usize) -> Result<(), Chain> {
        for dependency in dependencies {
            self.meet(dependency, depth)?;
        }
        Ok(())
    }

    /// Meets all that `package` requires. The chain of a failure starts with the package.
    fn meet_requirements(&mut self, package: &'a Package, depth: usize) -> Result<(), Chain> {
        for dependency in self.parse(&package.requires) {
            if let Err(mut chain) = self.meet(&dependency, depth) {
                chain.insert(0, package.to_string());
                return Err(chain);
            }
        }
        Ok(())
    }

    fn meet(&mut self, dependency: &Dependency<'_>, depth: usize) -> Result<(), Chain> {
        if self.is_met(dependency) {
            return Ok(());
        }
        let outcome = match dependency {
            Dependency::One(atoms) => {
                let candidates = self.candidates(atoms);
                self.first_that_works(candidates, |solver, package| solver.choose(package, depth))
            }
            Dependency::Any(alternatives) => self.meet_any(alternatives, depth),
            Dependency::All(parts) => self.meet_all(parts, depth),
            Dependency::If {
                condition,
                then,
                otherwise,
            } => {
                if self.is_met(condition) {
                    self.meet(then, depth)
                } else {
                    self.meet(otherwise, depth)
                }
            }
        };
        match outcome {
            Err(chain) if chain.is_empty() => Err(vec![self.explain(dependency)]),
            outcome => outcome,
        }
    }

    fn meet_any(&mut self, alternatives: &[Dependency<'_>], depth: usize) -> Result<(), Chain> {
        match self.first_that_works(alternatives, |solver, one| solver.meet(one, depth)) {
            // This chain names only the first alternative. An empty one makes `meet` name them all.
            Err(chain) if chain.len() <= 1 => Err(Chain::new()),
            outcome => outcome,
        }
    }

    /// Returns the available packages that meet `atoms`, in the order in which to try them.
    fn candidates(&self, atoms: &[Atom<'_>]) -> Vec<&'a Package> {
        let name = name_of(atoms);
        let mut candidates: Vec<_> = self
            .available
            .providers(name)
            .filter(|package| self.fits(package, atoms))
            .collect();
        let order = |package: &'a Package| {
            let only_provides_it = *package.name != *name;
            let is_new = self.installed.versions(&package.name).is_empty();
            (only_provides_it, is_new, package.rank, &package.name)
        };
        candidates.sort_by(|a, b| {
            order(a)
                .cmp(&order(b))
                .then_with(|| self.available.preference(a, b))
        });
        candidates
    }

    /// Says why nothing meets `dependency`.
    fn explain(&self, dependency: &Dependency<'_>) -> String {
        let name = match dependency {
            Dependency::One(atoms) => name_of(atoms),
            Dependency::Any(alternatives) if alternatives.len() == 1 => {
                return self.explain(&alternatives[0]);
            }
            _ => "",
        };
        if let Some(chosen) = self.chosen.get(name) {
            return t!(packages_unmet_other_version, dependency, chosen);
        }
        match self.available.versions(name).first() {
            Some(newest) => t!(packages_unmet_newest, dependency, newest),
            None => t!(packages_unmet_absent, dependency),
        }
    }

    /// Tries each option, and backs out of those that fail. If all do, it gives the first chain that is not empty.
    fn first_that_works<T>(
        &mut self,
        options: impl IntoIterator<Item = T>,
        attempt: impl Fn(&mut Self, T) -> Result<(), Chain>,
    ) -> Result<(), Chain> {
        let chosen_before = self.trail.len();
        let mut failure = Chain::new();
        for option in options {
            let Err(chain) = attempt(self, option) else {
                return Ok(());
            };
            for package in self.trail.split_off(chosen_before) {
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
            let reason = t!(
                packages_unmet_limit,
                package,
                levels = MAX_DEPTH,
                steps = MAX_STEPS
            );
            return Err(vec![reason]);
        }
        if let Some(other) = self
            .trail
            .iter()
            .find(|other| self.conflict(package, other))
        {
            return Err(vec![t!(packages_unmet_conflict, package, other)]);
        }
        self.chosen.insert(&package.name, package);
        self.trail.push(package);
        self.meet_requirements(package, depth + 1)
    }

    /// Replacing a package can break those that were tied to its old version, or make a condition true.
    fn repair(&mut self) -> Result<(), Chain> {
        loop {
            let chosen_before = self.trail.len();
            for package in self.trail.clone() {
                self.meet_requirements(package, 0)?;
            }
            for package in self.installed.packages() {
                if !self.chosen.contains_key(&*package.name) {
                    self.repair_installed(package);
                }
            }
            if self.trail.len() == chosen_before {
                return Ok(());
            }
        }
    }

    fn repair_installed(&mut self, installed: &'a Package) {
        let broken: Vec<_> = self
            .parse(&installed.requires)
            .filter(|dependency| !self.is_met(dependency) && self.was_met(dependency))
            .collect();
        let conflicts = self
            .trail
            .iter()
            .any(|chosen| self.conflict(chosen, installed));
        if broken.is_empty() && !conflicts {
            return;
        }
        let mut repairs = Vec::new();
        if !conflicts {
            repairs.push(Repair::AddDependencies);
        }
        for other in self.available.versions(&installed.name) {
            if other.version != installed.version {
                repairs.push(Repair::ReplaceWith(other));
            }
        }
        // Where nothing helps, the package manager removes the installed package, which takes no download.
        let _ = self.first_that_works(repairs, |solver, repair| match repair {
            Repair::AddDependencies => solver.meet_all(&broken, 0),
            Repair::ReplaceWith(other) => solver.choose(other, 0),
        });
    }
}
