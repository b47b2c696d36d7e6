//! Tells which of a package's types a name means.

use crate::modules::Module;
use invmine_codegen::{marks, syntax};
use invmine_model::TypePath;
use std::collections::{BTreeSet, HashMap, HashSet};
use syn::{Item, Type, UseTree, ext::IdentExt};

type Segments = Vec<String>;
/// Each lookup that was begun, since imports may go in circles.
type Lookups = HashMap<Segments, Option<Segments>>;

#[derive(Default)]
pub struct Types {
    /// Each module and type.
    declared: HashSet<Segments>,
    by_name: HashMap<String, BTreeSet<TypePath>>,
    /// For each module: the name that a `use` binds, or `None` for a glob, and the path that it writes.
    imports: HashMap<Segments, Vec<(Option<String>, Segments)>>,
}

pub fn child(module: &[String], name: &syn::Ident) -> Segments {
    [module, &[name.unraw().to_string()]].concat()
}

impl Types {
    pub fn of(modules: &[Module]) -> Self {
        let mut types = Self::default();
        for module in modules {
            types.add(&module.lineage.path, &module.syntax.items);
        }
        types
    }

    fn add(&mut self, module: &[String], items: &[Item]) {
        for item in items {
            match item {
                Item::Use(import) => self.import(module, &[], &import.tree),
                Item::Mod(inner) if !marks::is_test_code(&inner.attrs) => {
                    self.declared.insert(child(module, &inner.ident));
                    self.add(&child(module, &inner.ident), inner.content.as_ref().map_or(&[], |(_, items)| items));
                }
                Item::Struct(syn::ItemStruct { ident, .. }) | Item::Enum(syn::ItemEnum { ident, .. }) => {
                    self.declared.insert(child(module, ident));
                    self.by_name.entry(ident.unraw().to_string()).or_default().insert(TypePath(child(module, ident)));
                }
                _ => {}
            }
        }
    }

    fn import(&mut self, module: &[String], prefix: &[String], tree: &UseTree) {
        let import = match tree {
            UseTree::Path(path) => return self.import(module, &child(prefix, &path.ident), &path.tree),
            UseTree::Group(group) => return group.items.iter().for_each(|tree| self.import(module, prefix, tree)),
            UseTree::Name(last) if last.ident == "self" => (prefix.last().cloned(), prefix.into()),
            UseTree::Name(last) => (Some(last.ident.unraw().to_string()), child(prefix, &last.ident)),
            UseTree::Rename(last) => (Some(last.rename.unraw().to_string()), child(prefix, &last.ident)),
            UseTree::Glob(_) => (None, prefix.into()),
        };
        self.imports.entry(module.into()).or_default().push(import);
    }

    pub fn has_module(&self, name: &str) -> bool {
        self.declared.iter().any(|path| path.last().is_some_and(|last| last == name))
    }

    /// The type that is written so in a module. Macros may hide imports, so they are followed only
    /// to choose between namesakes.
    pub fn path_of(&self, module: &[String], ty: &Type) -> TypePath {
        let name = syntax::type_name(ty);
        let found = match (self.by_name.get(&name), ty) {
            (Some(paths), _) if paths.len() == 1 => paths.first().cloned(),
            (Some(_), Type::Reference(reference)) => Some(self.path_of(module, &reference.elem)),
            (Some(paths), Type::Path(written)) => {
                let written = Vec::from_iter(written.path.segments.iter().map(|it| it.ident.unraw().to_string()));
                self.follow(module, &written, &mut HashMap::new()).map(TypePath).filter(|path| paths.contains(path))
            }
            _ => None,
        };
        found.unwrap_or(TypePath(vec![name]))
    }

    fn follow(&self, module: &[String], written: &[String], known: &mut Lookups) -> Option<Segments> {
        let mut at = module.to_vec();
        for segment in written {
            match &**segment {
                "crate" => at.truncate(1),
                "super" => drop(at.pop()),
                "self" => {}
                name => at = self.look_up(&at, name, known)?,
            }
        }
        Some(at)
    }

    fn look_up(&self, module: &[String], name: &str, known: &mut Lookups) -> Option<Segments> {
        let own = [module, &[name.into()]].concat();
        if self.declared.contains(&own) || known.contains_key(&own) {
            return known.get(&own).cloned().unwrap_or(Some(own));
        }
        known.insert(own.clone(), None);
        let imports = self.imports.get(module)?;
        let named = imports.iter().find(|(bound, _)| bound.as_deref() == Some(name));
        // In the 2015 edition, a `use` starts at the crate's root.
        let follow =
            |path, known: &mut _| [module, &module[..1]].iter().find_map(|from| self.follow(from, path, known));
        let mut globs = imports.iter().filter(|(bound, _)| bound.is_none());
        let found = match named {
            Some((_, path)) => follow(path, known),
            None => globs.find_map(|(_, path)| self.look_up(&follow(path, known)?, name, known)),
        };
        known.insert(own, found.clone());
        found
    }
}
