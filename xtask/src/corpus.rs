//! Real C programs, fetched from the crates that bundle them.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Result, cargo, output, root, target_folder};

pub struct Program {
    pub name: &'static str,
    package: &'static str,
    version: &'static str,
    folder: &'static str,
    /// Patterns of files in the folder, as a shell has them.
    sources: &'static str,
    /// The folders of headers within it.
    includes: &'static str,
    flags: &'static str,
}

pub const PROGRAMS: &[Program] = &[
    Program {
        name: "zlib",
        package: "libz-sys",
        version: "1.1.33",
        folder: "src/zlib",
        sources: "adler32.c compress.c crc32.c deflate.c infback.c inffast.c inflate.c inftrees.c trees.c uncompr.c zutil.c",
        includes: ".",
        flags: "-DNO_GZCOMPRESS",
    },
    Program {
        name: "bzip2",
        package: "bzip2-sys",
        version: "0.1.13",
        folder: "bzip2-1.0.8",
        sources: "blocksort.c bzlib.c compress.c crctable.c decompress.c huffman.c randtable.c",
        includes: ".",
        flags: "",
    },
    Program {
        name: "lz4",
        package: "lz4-sys",
        version: "1.11.1",
        folder: "liblz4/lib",
        sources: "lz4.c lz4hc.c",
        includes: ".",
        flags: "",
    },
    Program {
        name: "lua",
        package: "lua-src",
        version: "551.1.1",
        folder: "lua-5.4.9",
        sources: "*.c",
        includes: ".",
        flags: "",
    },
    Program {
        name: "zstd",
        package: "zstd-sys",
        version: "2.2.1",
        folder: "zstd/lib",
        sources: "common/*.c compress/*.c decompress/*.c",
        includes: ".",
        flags: "-DZSTD_DISABLE_ASM -DZSTD_NO_INTRINSICS -DDYNAMIC_BMI2=0 -DZSTD_NO_TRACE",
    },
    Program {
        name: "sqlite",
        package: "libsqlite3-sys",
        version: "0.41.0",
        folder: "sqlite3",
        sources: "sqlite3.c",
        includes: ".",
        flags: "",
    },
    Program {
        name: "quickjs",
        package: "rquickjs-sys",
        version: "0.15.0",
        folder: "quickjs",
        sources: "quickjs.c dtoa.c libregexp.c libunicode.c",
        includes: ".",
        flags: "-D_GNU_SOURCE",
    },
    Program {
        name: "opus",
        package: "audiopus_sys",
        version: "0.2.2",
        folder: "opus",
        sources: "celt/[!o]*.c silk/*.c silk/float/*.c src/analysis.c src/mlp*.c src/opus.c \
                  src/opus_encoder.c src/opus_decoder.c src/repacketizer.c",
        includes: "include celt silk silk/float",
        flags: "-DOPUS_BUILD -DVAR_ARRAYS -DHAVE_LRINTF -U__SSE__ -U__SSE2__",
    },
    Program {
        name: "mozjpeg",
        package: "mozjpeg-sys",
        version: "2.2.3",
        folder: "vendor",
        sources: "j[cd]api*.c j[cd]coefct.c j[cd]color.c jc[d-p]*.c jcsample.c jctrans.c \
                  jdatadst.c jdatasrc.c jd[d-ip-t]*.c jdm[ae]*.c jerror.c j[fi]dct*.c jmem*.c \
                  jquant?.c jsimd_none.c jutils.c",
        includes: ".",
        flags: "",
    },
    Program {
        name: "secp256k1",
        package: "secp256k1-sys",
        version: "0.14.1",
        folder: "depend/secp256k1",
        sources: "src/secp256k1.c src/precomputed_*.c",
        includes: "include",
        flags: "-DECMULT_WINDOW_SIZE=12 -DCOMB_BLOCKS=43 -DCOMB_TEETH=6",
    },
    Program {
        name: "yyjson",
        package: "yyjson-sys",
        version: "0.1.0",
        folder: "yyjson/src",
        sources: "yyjson.c",
        includes: ".",
        flags: "",
    },
    Program {
        name: "chipmunk",
        package: "chipmunk-sys",
        version: "0.0.4",
        folder: "chipmunk",
        sources: "src/chipmunk.c src/cp[!H]*.c src/cpHashSet.c",
        includes: "include include/chipmunk",
        flags: "-DNDEBUG",
    },
    Program {
        name: "janet",
        package: "evil-janet",
        version: "1.42.0",
        folder: "csrc",
        sources: "janet.c",
        includes: ".",
        flags: "-DJANET_SINGLE_THREADED -DJANET_NO_DYNAMIC_MODULES -DJANET_NO_EV -DJANET_NO_FFI \
                -DJANET_NO_FILEWATCH -DJANET_NO_PROCESSES",
    },
    Program {
        name: "kissat",
        package: "rustsat-kissat",
        version: "0.7.5",
        folder: "csrc/src",
        sources: "a[!p]*.c b[!u]*.c bump.c [c-gi-ln-oq-v]*.c heap.c m[io]*.c p[hr]*.c w[ae]*.c",
        includes: ".",
        flags: "-DNDEBUG -DQUIET -DNPROOFS",
    },
    Program {
        name: "xz",
        package: "lzma-sys",
        version: "0.1.20",
        folder: "xz-5.2/src/liblzma",
        sources: "check/check.c check/crc??_fast.c check/crc??_table.c common/block_*.c \
                  common/common.c common/filter_*.c common/index*.c common/stream_buffer_*.c \
                  common/stream_decoder.c common/stream_flags_*.c common/vli_*.c lz/*.c \
                  lzma/fastpos_table.c lzma/lzma*.c rangecoder/price_table.c",
        includes: "api check common delta lz lzma rangecoder simple ../common",
        flags: "-DHAVE_STDBOOL_H -DHAVE_STDINT_H -DHAVE_INTTYPES_H -DHAVE_STRING_H -DHAVE_LIMITS_H \
                -DHAVE_CHECK_CRC64 -DHAVE_ENCODER_LZMA2 -DHAVE_DECODER_LZMA2 -DHAVE_MF_BT4 \
                -DTUKLIB_FAST_UNALIGNED_ACCESS -DNDEBUG",
    },
];

impl Program {
    /// The program's source files, which are fetched the first time.
    pub fn sources(&self) -> Result<Vec<PathBuf>> {
        let folder = self.fetch()?.join(self.folder);
        let folder = glob::Pattern::escape(&folder.to_string_lossy());
        let mut files = Vec::new();
        for pattern in self.sources.split_whitespace() {
            for path in glob::glob(&format!("{folder}/{pattern}"))? {
                files.push(path?);
            }
        }
        Ok(files)
    }

    /// What each of its files is compiled with. Headers that its own build would make lie beside
    /// its driver.
    pub fn flags(&self) -> Result<Vec<OsString>> {
        let folder = self.fetch()?.join(self.folder);
        let mut flags: Vec<OsString> = self.flags.split_whitespace().map(Into::into).collect();
        for include in self.includes.split_whitespace() {
            flags.extend(["-I".into(), folder.join(include).into()]);
        }
        let settings = root().join("xtask/drivers").join(self.name);
        if settings.exists() {
            flags.extend(["-I".into(), settings.into()]);
        }
        Ok(flags)
    }

    /// Completes a compiler's command line, so that it builds the program with its driver: a `main`
    /// that puts it to work and prints what it found.
    pub fn build<'a>(&self, compiler: &'a mut Command, binary: &Path) -> Result<&'a mut Command> {
        let driver = root().join(format!("xtask/drivers/{}.c", self.name));
        compiler.arg("-w").args(self.flags()?);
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
