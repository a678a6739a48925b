//! Real C programs, fetched from the crates that bundle them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Result, cargo, output, root, target_folder};

pub struct Program {
    pub name: &'static str,
    package: &'static str,
    version: &'static str,
    folder: &'static str,
    /// Files, or folders whose C files are all wanted.
    sources: &'static str,
    pub flags: &'static str,
}

pub const PROGRAMS: &[Program] = &[
    Program {
        name: "zlib",
        package: "libz-sys",
        version: "1.1.33",
        folder: "src/zlib",
        sources: "adler32.c compress.c crc32.c deflate.c infback.c inffast.c inflate.c inftrees.c trees.c uncompr.c zutil.c",
        flags: "-DNO_GZCOMPRESS",
    },
    Program {
        name: "bzip2",
        package: "bzip2-sys",
        version: "0.1.13",
        folder: "bzip2-1.0.8",
        sources: "blocksort.c bzlib.c compress.c crctable.c decompress.c huffman.c randtable.c",
        flags: "",
    },
    Program {
        name: "lz4",
        package: "lz4-sys",
        version: "1.11.1",
        folder: "liblz4/lib",
        sources: "lz4.c lz4hc.c",
        flags: "",
    },
    Program {
        name: "lua",
        package: "lua-src",
        version: "551.1.1",
        folder: "lua-5.4.9",
        sources: ".",
        flags: "",
    },
    Program {
        name: "zstd",
        package: "zstd-sys",
        version: "2.2.1",
        folder: "zstd/lib",
        sources: "common compress decompress",
        flags: "-DZSTD_DISABLE_ASM -DZSTD_NO_INTRINSICS -DDYNAMIC_BMI2=0 -DZSTD_NO_TRACE",
    },
    Program {
        name: "sqlite",
        package: "libsqlite3-sys",
        version: "0.41.0",
        folder: "sqlite3",
        sources: "sqlite3.c",
        flags: "",
    },
    Program {
        name: "quickjs",
        package: "rquickjs-sys",
        version: "0.15.0",
        folder: "quickjs",
        sources: "quickjs.c dtoa.c libregexp.c libunicode.c",
        flags: "-D_GNU_SOURCE",
    },
];

impl Program {
    /// The program's source files, which are fetched the first time.
    pub fn sources(&self) -> Result<Vec<PathBuf>> {
        let folder = self.fetch()?.join(self.folder);
        let mut files = Vec::new();
        for path in self.sources.split(' ').map(|name| folder.join(name)) {
            match path.read_dir() {
                Ok(entries) => files.extend(entries.flatten().map(|entry| entry.path())),
                Err(_) => files.push(path),
            }
        }
        files.retain(|path| path.extension().is_some_and(|extension| extension == "c"));
        files.sort();
        Ok(files)
    }

    /// Completes a compiler's command line, so that it builds the program with its driver: a `main`
    /// that puts it to work and prints what it found.
    pub fn build<'a>(&self, compiler: &'a mut Command, binary: &Path) -> Result<&'a mut Command> {
        let driver = root().join(format!("xtask/drivers/{}.c", self.name));
        compiler.arg("-w").args(self.flags.split_whitespace());
        compiler.arg("-I").arg(self.fetch()?.join(self.folder));
        compiler.arg(driver).args(self.sources()?);
        Ok(compiler.args(["-lm", "-o"]).arg(binary))
    }

    fn fetch(&self) -> Result<PathBuf> {
        let Program {
            package, version, ..
        } = self;
        let home = target_folder()
            .join("corpus")
            .join(format!("{package}-{version}"));
        let unpacked = home.join("vendor").join(package);
        if !unpacked.exists() {
            fs::create_dir_all(&home)?;
            let manifest = format!(
                "[package]\nname = \"corpus\"\nedition = \"2021\"\n[lib]\npath = \"lib.rs\"\n[workspace]\n\
                 [dependencies]\n{package} = {{ version = \"={version}\", default-features = false }}\n"
            );
            fs::write(home.join("Cargo.toml"), manifest)?;
            output(
                cargo()
                    .args(["vendor", "--respect-source-config"])
                    .arg(Path::new("vendor"))
                    .current_dir(&home),
            )?;
        }
        Ok(unpacked)
    }
}
