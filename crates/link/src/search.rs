//! Where libraries are looked for.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use crate::files::as_path;
use crate::input::library::Library;
use crate::options::Options;
use crate::state::State;

pub fn under_sysroot(options: &Options<'_>, path: &Path) -> PathBuf {
    match (options.sysroot, path.strip_prefix("/")) {
        (Some(root), Ok(relative)) => root.join(relative),
        _ => path.into(),
    }
}

fn system_folders(options: &Options<'_>) -> impl Iterator<Item = PathBuf> {
    let folders = options.machine.system_folders().iter();
    folders.map(|folder| under_sysroot(options, Path::new(folder)))
}

/// The folders of `-l`, in order.
pub fn library_folders(options: &Options<'_>) -> impl Iterator<Item = PathBuf> {
    let named = options.library_folders.iter().map(PathBuf::from);
    named.chain(system_folders(options))
}

/// The file that `-lNAME` means.
pub fn find_library<'a>(
    state: &State<'_, 'a>,
    name: &[u8],
    is_static: bool,
) -> Option<(PathBuf, &'a [u8])> {
    let with_ending = |ending: &[u8]| [b"lib", name, ending].concat();
    let file_names = match name {
        [b':', exact @ ..] => vec![exact.to_vec()],
        _ if is_static => vec![with_ending(b".a")],
        _ => vec![with_ending(b".so"), with_ending(b".a")],
    };
    library_folders(state.options).find_map(|folder| {
        let paths = file_names.iter().map(|name| folder.join(as_path(name)));
        state.files.first_of(paths)
    })
}

/// The file that the script at `script` means by `path`.
pub fn find_for_script<'a>(
    state: &State<'_, 'a>,
    script: &Path,
    path: &Path,
) -> Option<(PathBuf, &'a [u8])> {
    let options = state.options;
    if path.is_absolute() {
        let is_in_sysroot = options.sysroot.is_some_and(|root| script.starts_with(root));
        if is_in_sysroot {
            return state.files.first_of([under_sysroot(options, path)]);
        }
        return state.files.first_of([path.into()]);
    }
    let nearby = [script.with_file_name(path), path.into()];
    let in_folders = library_folders(options).map(|folder| folder.join(path));
    state.files.first_of(nearby.into_iter().chain(in_folders))
}

/// The library that `user` needs under the name `soname`, sought where GNU ld would seek it.
pub fn find_dependency<'a>(
    state: &State<'_, 'a>,
    user: &Library<'a>,
    soname: &[u8],
) -> Option<(PathBuf, &'a [u8])> {
    let options = state.options;
    let origin = match user.path.parent() {
        Some(folder) if folder != "" => folder,
        _ => Path::new("."),
    };
    let listed = |list: &[u8]| -> Vec<PathBuf> {
        let folders = list.split(|&byte| byte == b':');
        let folders = folders.filter(|folder| !folder.is_empty());
        folders.map(|folder| with_origin(folder, origin)).collect()
    };
    let mut folders = Vec::new();
    for list in &options.link_paths {
        folders.extend(listed(list));
    }
    for folder in options.run_paths.iter().flat_map(|list| listed(list)) {
        folders.push(under_sysroot(options, &folder));
    }
    folders.extend(state.files.files.paths_in("LD_LIBRARY_PATH"));
    folders.extend(listed(user.run_path));
    folders.extend(system_folders(options));
    if soname.contains(&b'/') {
        folders = vec![PathBuf::new()];
    }
    let paths = folders.iter().map(|folder| folder.join(as_path(soname)));
    state.files.first_of(paths)
}

fn with_origin(folder: &[u8], origin: &Path) -> PathBuf {
    let rest = folder.strip_prefix(b"$ORIGIN");
    match rest.or_else(|| folder.strip_prefix(b"${ORIGIN}")) {
        Some(rest) => OsString::from_vec([origin.as_os_str().as_bytes(), rest].concat()).into(),
        None => as_path(folder).into(),
    }
}
