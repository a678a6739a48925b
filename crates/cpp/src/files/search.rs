//! Finds and reads headers.
//!
//! The outcome of every search is kept, so a header costs system calls only the first time that it
//! is named.

use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use planum_base::{Diagnostic, Loc};

use super::IncludeKind;
use super::{ENDING, Found, Header, HeaderId, HeaderName, as_path, describe};
use crate::lexer::loc_at;
use crate::normalize::normalize;
use crate::scan::skip_space;
use crate::{
    InputKind, Preprocessor, SearchDirectory, TokenFlags, TokenKind, embedded_headers, limits,
};

fn join(directory: &[u8], name: &[u8]) -> Vec<u8> {
    let separator: &[u8] = if directory.is_empty() || directory.ends_with(b"/") {
        b""
    } else {
        b"/"
    };
    [directory, separator, name].concat()
}

impl Preprocessor {
    /// Reads `<name>` or `"name"`, which macros may produce.
    pub(crate) fn header_name(&mut self) -> Option<HeaderName> {
        let text = self.context.sources.text();
        let at = skip_space(text, self.cursor.pos, self.cursor.file, false);
        if self.expander.is_idle() && matches!(text[at], b'<' | b'"') {
            let is_angled = text[at] == b'<';
            let end =
                crate::block::find(text, at + 1, [if is_angled { b'>' } else { b'"' }, b'\n']);
            if text[end] != b'\n' && end > at + 1 {
                self.cursor.pos = end + 1;
                return Some(HeaderName {
                    text: text[at + 1..end].to_vec(),
                    is_angled,
                    loc: loc_at(at),
                });
            }
        }
        let first = self.next_expanded();
        let mut name = HeaderName {
            text: Vec::new(),
            is_angled: first.kind == TokenKind::Less,
            loc: first.loc,
        };
        if let [b'"', inner @ .., b'"'] = self.spelling(first) {
            name.text.extend_from_slice(inner);
        }
        while name.is_angled {
            let token = self.next_expanded();
            if token.ends_line() {
                name.text.clear();
            }
            if token.ends_line() || token.kind == TokenKind::Greater {
                break;
            }
            if token.flags.contains(TokenFlags::SPACE_BEFORE) && !name.text.is_empty() {
                name.text.push(b' ');
            }
            name.text.extend_from_slice(self.spelling(token));
        }
        if name.text.is_empty() {
            self.context
                .error(first.loc, "expected \"FILENAME\" or <FILENAME>");
            return None;
        }
        Some(name)
    }

    pub(crate) fn find_header(&mut self, name: &HeaderName, kind: IncludeKind) -> Option<Found> {
        if name.text.starts_with(b"/") {
            return Some(Found {
                header: self.open(name.text.clone(), name.loc)?,
                is_system: false,
                next_directory: None,
            });
        }
        if kind == IncludeKind::Next
            && let Some(next) = self.files.current().found.next_directory
        {
            return self.search(next, &name.text, name.loc);
        }
        if name.is_angled {
            return self.search(self.files.first_angled_directory, &name.text, name.loc);
        }
        match self
            .beside_current(&name.text)
            .and_then(|path| self.open(path, name.loc))
        {
            Some(header) => Some(Found {
                header,
                is_system: false,
                next_directory: Some(0),
            }),
            None => self.search(0, &name.text, name.loc),
        }
    }

    /// Finds a file for `#embed`, without reading it.
    pub(crate) fn find_resource(&mut self, name: &HeaderName) -> Option<PathBuf> {
        let first = if name.is_angled {
            self.files.first_angled_directory
        } else {
            0
        };
        let is_relative = !name.is_angled && !name.text.starts_with(b"/");
        let beside = if is_relative {
            self.beside_current(&name.text)
        } else {
            None
        };
        let folders =
            self.files.directories[first..]
                .iter()
                .filter_map(|directory| match directory {
                    SearchDirectory::User(path) | SearchDirectory::System(path) => {
                        Some(path.join(as_path(&name.text)))
                    }
                    SearchDirectory::Embedded | SearchDirectory::Library(_) => None,
                });
        let absolute = name.text.starts_with(b"/").then(|| name.text.clone());
        let direct = absolute.or(beside).map(|path| as_path(&path).to_owned());
        direct
            .into_iter()
            .chain(folders)
            .find(|path| self.host.stamp(path).is_some())
    }

    pub(crate) fn report_missing(&mut self, name: &HeaderName) {
        let path = as_path(&name.text);
        if !self.options.allow_missing_headers {
            self.context.report(Diagnostic::fatal(
                name.loc,
                format!("{}: No such file or directory", path.display()),
            ));
        } else if self
            .files
            .dependencies
            .iter()
            .all(|known| known.path != path)
        {
            self.add_dependency(
                path.to_owned(),
                name.is_angled || self.files.current().is_system,
            );
        }
    }

    pub(super) fn search(
        &mut self,
        first_directory: usize,
        name: &[u8],
        loc: Loc,
    ) -> Option<Found> {
        let key = (first_directory, name.to_vec());
        if let Some(&known) = self.files.searches.get(&key) {
            return known;
        }
        let found = (first_directory..self.files.directories.len()).find_map(|index| {
            let directory = &self.files.directories[index];
            let is_system = !matches!(directory, SearchDirectory::User(_));
            let header = match *directory {
                SearchDirectory::User(ref path) | SearchDirectory::System(ref path) => {
                    self.open_along_search(join(path.as_os_str().as_bytes(), name), name, loc)
                }
                SearchDirectory::Embedded => {
                    self.open_embedded(embedded_headers(self.options.settings.target), "", name)
                }
                SearchDirectory::Library(table) => self.open_embedded(table, "libc/", name),
            };
            Some(Found {
                header: header?,
                is_system,
                next_directory: Some(index + 1),
            })
        });
        self.files.searches.insert(key, found);
        found
    }

    /// Opens `path`, which is `name` in a directory of the search. Most directories have no `bits`
    /// or `sys`, and one call that learns so saves dozens that would fail.
    fn open_along_search(&mut self, path: Vec<u8>, name: &[u8], loc: Loc) -> Option<HeaderId> {
        let Some(slash) = name.iter().position(|&byte| byte == b'/') else {
            return self.open(path, loc);
        };
        let folder = &path[..path.len() - name.len() + slash];
        let is_missing = match self.files.lacks_folder.get(folder) {
            Some(&known) => known,
            None => {
                let is_missing = self.host.lacks_folder(as_path(folder));
                self.files.lacks_folder.insert(folder.into(), is_missing);
                is_missing
            }
        };
        if is_missing {
            return None;
        }
        self.open(path, loc)
    }

    /// The path of `name` in the folder of the current file.
    fn beside_current(&self, name: &[u8]) -> Option<Vec<u8>> {
        let current = &self.files.headers[self.files.current().found.header.0];
        let path = self.context.sources.file_name(current.name);
        let folder = &path[..memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1)];
        current.is_on_disk.then(|| join(folder, name))
    }

    pub(super) fn open(&mut self, path: Vec<u8>, loc: Loc) -> Option<HeaderId> {
        if let Some(&known) = self.files.by_path.get(&path) {
            return known;
        }
        let result = self.read_header(as_path(&path), &path);
        if let Err(error) = &result
            && !matches!(
                error.kind(),
                ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::IsADirectory
            )
        {
            self.context.report(Diagnostic::fatal(
                loc,
                format!("{}: {}", as_path(&path).display(), describe(error)),
            ));
        }
        self.files
            .by_path
            .insert(path, result.as_ref().ok().copied());
        result.ok()
    }

    fn open_embedded(
        &mut self,
        table: &[(&str, &str)],
        folder: &str,
        name: &[u8],
    ) -> Option<HeaderId> {
        let (_, contents) = table.iter().find(|(known, _)| known.as_bytes() == name)?;
        // Tools that read line markers skip a name that is in angle brackets, or one that holds
        // `<built-in>`.
        let path = [b"<built-in>/<", folder.as_bytes(), name, b">"].concat();
        if let Some(&known) = self.files.by_path.get(&path) {
            return known;
        }
        let header = self.add_memory_header(&path, contents.as_bytes());
        self.files.by_path.insert(path, Some(header));
        Some(header)
    }

    pub(super) fn read_header(&mut self, path: &Path, name: &[u8]) -> std::io::Result<HeaderId> {
        let text = self.context.sources.text_mut();
        text.push(b'\n');
        let start = text.len();
        let mut result = self.host.read(path, text);
        if text.len() > limits::TEXT_BYTES {
            result = Err(ErrorKind::FileTooLarge.into());
        }
        if let Err(error) = result {
            text.truncate(start - 1);
            return Err(error);
        }
        normalize(
            text,
            start,
            self.options.language.trigraphs && self.options.input_kind != InputKind::Preprocessed,
        );
        Ok(self.add_header(name, start, true))
    }

    pub(super) fn add_memory_header(&mut self, name: &[u8], contents: &[u8]) -> HeaderId {
        let text = self.context.sources.text_mut();
        text.push(b'\n');
        let start = text.len();
        text.extend_from_slice(contents);
        self.add_header(name, start, false)
    }

    /// Makes a header of the text from `start` on.
    fn add_header(&mut self, name: &[u8], start: usize, is_on_disk: bool) -> HeaderId {
        let text = self.context.sources.text_mut();
        text.extend_from_slice(ENDING);
        let text = start..text.len() - ENDING.len() + 2;
        let name = self.context.sources.add_file_name(name);
        self.files.headers.push(Header {
            name,
            text,
            is_on_disk,
            was_entered: false,
            is_once: false,
            guard: None,
        });
        HeaderId(self.files.headers.len() - 1)
    }
}
