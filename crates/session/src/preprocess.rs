//! Sets up the preprocessor for a source, and collects what it leaves: text, messages and the rule
//! for `make`.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use planum_base::activity;
use planum_cpp::{InputKind, Preprocessor, PrintOptions, SearchDirectory};

use crate::depfile;
use crate::error::{Error, Result};
use crate::flags::{Language, Stage, is_dash};
use crate::host::WithText;
use crate::session::{Session, Source};

impl Session<'_> {
    pub(crate) fn open_preprocessor(&mut self, source: Source<'_>) -> Preprocessor {
        let mut options = self.flags.preprocessor.clone();
        options.input_kind = match source.language {
            Language::Preprocessed => InputKind::Preprocessed,
            Language::AssemblyWithCpp => InputKind::Assembly,
            _ => InputKind::C,
        };
        if self.flags.verbose {
            self.show_search_path();
        }
        let name = if is_dash(source.path) {
            b"<stdin>"
        } else {
            source.path.as_os_str().as_bytes()
        };
        let mut files = self.host.files();
        if let Some(text) = source.text {
            files = Box::new(WithText {
                files,
                path: source.path.into(),
                text: text.into(),
            });
        }
        let diagnostics = self.flags.diagnostics.clone();
        Preprocessor::new(source.path, name, options, diagnostics, files)
    }

    /// CMake and Meson read these lines, so they are worded as gcc's are.
    fn show_search_path(&mut self) {
        let options = &self.flags.preprocessor;
        let line = |path: &Path| {
            if self.host.folder_id(path).is_some() {
                format!(" {}\n", path.display())
            } else {
                String::new()
            }
        };
        self.messages += "#include \"...\" search starts here:\n";
        for path in &options.quote_directories {
            self.messages += &line(path);
        }
        self.messages += "#include <...> search starts here:\n";
        for directory in &options.search_directories {
            if let SearchDirectory::User(path) | SearchDirectory::System(path) = directory {
                self.messages += &line(path);
            }
        }
        self.messages += "End of search list.\n";
    }

    /// Takes the preprocessor's messages, and its list of the files that it has read.
    pub(crate) fn close_preprocessor(
        &mut self,
        source: Source<'_>,
        mut preprocessor: Preprocessor,
    ) -> Result<()> {
        let flags = self.flags;
        if flags.lists_headers {
            for file in preprocessor.dependencies() {
                if file.depth > 0 {
                    let dots = ".".repeat(file.depth);
                    self.messages += &format!("{dots} {}\n", file.path.display());
                }
            }
        }
        self.messages += &preprocessor.context.diagnostics.take_output();
        if preprocessor.context.diagnostics.has_errors() {
            return Err(Error::Reported);
        }
        if flags.dependencies.is_wanted && source.language != Language::Preprocessed {
            let rule = depfile::rule(flags, source.path, preprocessor.dependencies());
            self.dependency_rule = Some(rule);
        }
        // The text is the largest thing, and the output is yet to be made.
        drop(std::mem::take(preprocessor.context.sources.text_mut()));
        self.release(preprocessor);
        Ok(())
    }

    pub(crate) fn preprocess(&mut self, source: Source<'_>) -> Result<Vec<u8>> {
        activity::set_pass("preprocess");
        let mut preprocessor = self.open_preprocessor(source);
        let print = if self.flags.stage == Stage::Preprocess {
            self.flags.print
        } else {
            PrintOptions::default()
        };
        let text = preprocessor.print(print);
        self.timer.lap("preprocessing");
        self.close_preprocessor(source, preprocessor)?;
        if self.flags.dependencies.is_only_output {
            return Ok(self.dependency_rule.take().unwrap_or_default());
        }
        Ok(text)
    }
}
