//! The packages of a workspace, and those among them that a command chooses.

use std::path::Path;

use execgate_runtime::disk::{Filter, TaskManner};
use serde_json::Value;

use super::{Reader, document, expand, fits, joined, package::Package};

/// The packages that the command runs in, if `here` is the nearest.
pub(super) fn chosen(reader: &mut Reader<'_>, here: Package, is_install: bool) -> Vec<Package> {
    let call = reader.call;
    let first = call.operands.first().filter(|_| call.manner.has(TaskManner::MEMBER_FIRST));
    let filters = Vec::from_iter(reader.values(Filter::Member).chain(first));
    let wants_all =
        is_install || call.manner.has(TaskManner::EVERY_MEMBER) || reader.has(Filter::EveryMember);
    // An unknown word may be any option.
    let (wants_top, is_open) = (reader.has(Filter::TopMember), reader.has(Filter::None));
    if filters.is_empty() && !wants_all && !wants_top && !is_open {
        return vec![here];
    }
    let Some((top, patterns)) =
        here.folder().ancestors().find_map(|it| Some((it.to_owned(), patterns_in(reader, it)?)))
    else {
        return vec![here];
    };
    let mut folders = Vec::from_iter(
        patterns.iter().filter(|it| !it.starts_with('!')).flat_map(|it| expand(reader, &top, it)),
    );
    folders.sort();
    folders.dedup();
    let load = |reader: &mut Reader<'_>, folder: &Path| {
        reader.file_in(folder).and_then(|found| Package::parse(reader, found))
    };
    let mut members = Vec::from_iter(
        folders
            .iter()
            .map(|it| joined(&top, it))
            .filter(|it| *it != top)
            .filter_map(|it| load(reader, &it)),
    );
    let mut root = load(reader, &top);
    let picks = |filter: &Option<String>, package: &Package| {
        filter.as_ref().is_none_or(|it| picks(it, package, &call.folder, &top))
    };
    let is_picked = |package: &Package| filters.iter().any(|filter| picks(filter, package));
    // A filter that seems to choose nothing has been misread.
    let is_understood = filters
        .iter()
        .all(|filter| members.iter().chain(&root).any(|package| picks(filter, package)));
    root.take_if(|root| !(wants_top || is_install || is_open || is_picked(root)));
    if !is_open && !filters.is_empty() && is_understood {
        members.retain(is_picked);
    } else if !is_open && filters.is_empty() && !wants_all {
        members.clear();
    }
    members.extend(root);
    members
}

/// Where the members are, if `folder` is the top of a workspace.
fn patterns_in(reader: &mut Reader<'_>, folder: &Path) -> Option<Vec<String>> {
    let texts = |list: &Value| {
        Some(list.as_array()?.iter().filter_map(|it| Some(it.as_str()?.to_owned())).collect())
    };
    let file = folder.join("pnpm-workspace.yaml");
    let settings = reader.text(&file).and_then(|text| document::yaml(reader, &file, &text));
    if let Some(list) = settings.as_ref().and_then(|it| it.get("packages")) {
        return Some(list.items().iter().filter_map(|it| Some(it.text()?.to_owned())).collect());
    }
    let package = reader.file_in(folder).and_then(|found| Package::parse(reader, found))?;
    let own =
        package.settings.get("workspaces").and_then(|it| texts(it.get("packages").unwrap_or(it)));
    own.or_else(|| {
        texts(
            serde_json::from_str::<Value>(&reader.text(&folder.join("lerna.json"))?)
                .ok()?
                .get("packages")?,
        )
    })
}

/// Whether `filter` may choose `package`, by its name or by its folder.
fn picks(filter: &str, package: &Package, here: &Path, top: &Path) -> bool {
    // These bring in dependencies, changed packages, or all but some.
    if filter.contains("...") || filter.contains(['[', '{', '!', '^', '?']) {
        return package.folder() != top;
    }
    let name = package.text("name").unwrap_or_default();
    let is_at = |start: &Path| {
        let wanted = joined(start, filter);
        let is_above = wanted != top && package.folder().starts_with(&wanted);
        is_above || fits(&wanted.to_string_lossy(), &package.folder().to_string_lossy())
    };
    let is_named =
        fits(filter, name) || name.split_once('/').is_some_and(|(_, bare)| fits(filter, bare));
    // A wildcard leaves the top package out, whose own task is often the one that gives it.
    (is_named || is_at(here) || is_at(top)) && !(filter.contains('*') && package.folder() == top)
}
