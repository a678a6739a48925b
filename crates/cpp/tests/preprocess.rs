use std::path::Path;

use planum_base::{DiagnosticOptions, Warning, WarningChange};
use planum_cpp::*;

fn open(files: &[(&str, &str)], mut options: Options) -> Preprocessor {
    options.search_directories = vec![
        SearchDirectory::User("a".into()),
        SearchDirectory::Embedded,
        SearchDirectory::System("sys".into()),
    ];
    let host = MemoryFiles(
        files
            .iter()
            .map(|&(name, text)| (name.into(), text.into()))
            .collect(),
    );
    let mut diagnostics = DiagnosticOptions::default();
    diagnostics.levels.change("all", WarningChange::Enable);
    Preprocessor::new(
        Path::new(files[0].0),
        files[0].0.as_bytes(),
        options,
        diagnostics,
        Box::new(host),
    )
}

fn drain(pp: &mut Preprocessor) -> Vec<Token> {
    std::iter::repeat_with(|| pp.next_token())
        .take_while(|token| token.kind != TokenKind::Eof)
        .collect()
}

fn spell(mut pp: Preprocessor) -> (String, String) {
    let words: Vec<String> = drain(&mut pp)
        .into_iter()
        .map(|token| pp.display(token))
        .collect();
    (words.join(" "), pp.context.diagnostics.take_output())
}

/// Checks the tokens, and that the output of `-E` gives the same ones.
#[track_caller]
fn check_files(files: &[(&str, &str)], expected: &str) {
    assert_eq!(
        spell(open(files, Options::default())),
        (expected.to_string(), String::new())
    );
    let printed =
        String::from_utf8(open(files, Options::default()).print(PrintOptions::default())).unwrap();
    let options = Options {
        input_kind: InputKind::Preprocessed,
        ..Options::default()
    };
    assert_eq!(
        spell(open(&[("t.i", &printed)], options)).0,
        expected,
        "{printed}"
    );
}

#[track_caller]
fn check(source: &str, expected: &str) {
    check_files(&[("t.c", source)], expected);
}

#[track_caller]
fn check_message(source: &str, expected: &str) {
    let messages = spell(open(&[("t.c", source)], Options::default())).1;
    assert!(messages.contains(expected), "{messages}");
}

#[test]
fn tokens_are_as_long_as_they_can_be() {
    check(
        "a+++b<<=1.e+3f...0x1p-2 .5 L'x' u8\"s\" a$b é <::> x->y",
        "a ++ + b <<= 1.e+3f...0x1p-2 .5 L'x' u8\"s\" a$b é <: :> x -> y",
    );
}

#[test]
fn splices_join_anything() {
    check(
        "in\\\nt +\\\n= \"a\\\nb\" 1\\\n2 /\\\n* c *\\\n/ x // y\\\nz\n#def\\\nine A\\\n(x) x\n\
        A(.\\\n.\\\n.)",
        "int += \"ab\" 12 x ...",
    );
}

#[test]
fn files_are_read_as_people_save_them() {
    check(
        "\u{feff}#define A 1\r\nA\r#define B \\\r\n2\r\n\x0cB // end",
        "1 2",
    );
    check(
        "#if 0\nit's @\n#nonsense\n\"/*\"\n/* */ #else\nyes\n#endif",
        "yes",
    );
    check("", "");
    check_message("int\u{a0}x;", "1:4: error: stray '\\302\\240' (U+00A0)");
}

#[test]
fn macros_do_not_recurse() {
    check("#define a a b\n#define b a\na b", "a a a b");
    check("#define f(x) x f\nf(1)(2) f(f)(3)", "1 f ( 2 ) f f ( 3 )");
    check("#define f(a) a*g\n#define g(a) f(a)\nf(2)(9)", "2 * 9 * g");
    check("#define id(x) x\n#define m id(m\nm)", "m");
}

#[test]
fn stringizing_and_pasting() {
    let prelude = "#define S(...) #__VA_ARGS__\n#define X(...) S(__VA_ARGS__)\n\
        #define P(a,b) a##b\n#define E\n";
    check(
        &format!("{prelude}S( a  \"b\\n\"\n'\"' ) X(a E+b)"),
        r#""a \"b\\n\" '\"'" "a +b""#,
    );
    check(
        &format!("{prelude}P(,) P(a,) P(,b) P(1,e) P(<<,=) P(E,E) P(L,'a') P(x y,z w)"),
        "a b 1e <<= EE L'a' x yz w",
    );
    check(
        &format!("{prelude}#define T(x,y) x y\n#define I(x) x\nX(T(a,)b T(,c)I(d E)e+I(E f))"),
        r#""a b cd e+ f""#,
    );
    check(
        &format!("{prelude}#define F(a,...) S(a,##__VA_ARGS__)\nF(1, 2)"),
        r#""1, 2""#,
    );
    check("#define E\n#define M -\n-M +E+ M>", "- - + + - >");
    check_message("#define P(a,b) a##b\nP(+,-)", "pasting '+' and '-'");
}

#[test]
fn variable_arguments() {
    check(
        "#define f(a, r...) g(a, ## r)\nf(1) f(1,) f(1,2,3)",
        "g ( 1 ) g ( 1 , ) g ( 1 , 2 , 3 )",
    );
    check(
        "#define E\n#define f(a,...) a __VA_OPT__(,) #__VA_OPT__(a) x##__VA_OPT__(a)##y\n\
        f(1,E) f(1,2)",
        "1 \"\" xy 1 , \"1\" x1y",
    );
}

#[test]
fn conditions() {
    for condition in [
        "-1 < 0",
        "-1 > 0u",
        "1 || 1/0",
        "(0 ? 1u : -1) > 0",
        "'\\377' < 0",
        "-8 >> 1 == -4",
        "!defined X",
    ] {
        check(&format!("#if {condition}\nyes\n#else\nno\n#endif"), "yes");
    }
    check(
        "#define A\n#ifdef B\n1\n#elifdef A\n2\n#elif 1/0\n3\n#endif",
        "2",
    );
    check("#define f(x) x\nf(\n#ifdef f\n1\n#endif\n)", "1");
    check_message("#if 1/0\n#endif", "1:6: error: division by zero");
    check_message("#if 1\n", "1:2: error: unterminated #if");
}

#[test]
fn includes() {
    let files = [
        (
            "t.c",
            "#define H <x.h>\n#include H\n#include \"g.h\"\n#include \"g.h\"\n#undef G\n\
        #include \"g.h\"\n#include <o.h>\n#include \"a/o.h\"\n__has_include(<no.h>)",
        ),
        ("a/x.h", "first\n#include_next <x.h>"),
        ("sys/x.h", "__FILE__ __INCLUDE_LEVEL__"),
        ("g.h", "#ifndef G\n#define G\nguarded\n#endif"),
        ("a/o.h", "#pragma once\nonce"),
    ];
    check_files(&files, "first \"sys/x.h\" 2 guarded guarded once 0");
    let half_guarded = [
        ("t.c", "#include \"g.h\"\n#include \"g.h\""),
        ("g.h", "#ifndef G\n#define G\n#endif\nx"),
    ];
    check_files(&half_guarded, "x x");
    let main = "#define E\n#include \"g.h\"\n#define G\n#undef E\n#define E 1 ||\n#include \"g.h\"";
    check_files(
        &[("t.c", main), ("g.h", "#if E !defined G\nx\n#endif")],
        "x x",
    );
}

#[test]
fn embedding() {
    let source = "#embed \"d\" limit(1+1) prefix(<) suffix(>)\n\
        #embed \"d\" limit(0) if_empty(none)\n__has_embed(\"d\")";
    check_files(&[("t.c", source), ("d", "ABC")], "< 65 , 66 > none 1");
}

#[test]
fn lines_and_computed_macros() {
    check(
        "#define L __LINE__\nL\n#line 40 \"x.y\"\nL __FILE__ __COUNTER__ __COUNTER__",
        "2 40 \"x.y\" 0 1",
    );
    let options = Options {
        fixed_time: Some(951_827_696),
        ..Options::default()
    };
    assert_eq!(
        spell(open(&[("t.c", "__DATE__ __TIME__")], options)).0,
        "\"Feb 29 2000\" \"12:34:56\""
    );
    check(
        "#define A 1\n#pragma push_macro(\"A\")\n#undef A\nA\n_Pragma(\"pop_macro(\\\"A\\\")\") A",
        "A 1",
    );
}

#[test]
fn malformed_macros_are_refused_even_if_unused() {
    check_message("#define f(a,a)", "duplicate macro parameter");
    check_message(
        "#define f(a) #b",
        "'#' is not followed by a macro parameter",
    );
    check_message("#define f a ##", "'##' cannot appear");
    check_message("#define A 1\n#define A 2", "2:9: warning: 'A' redefined");
    check("#define A 1 + 2\n#define A  1 /**/ + 2 ", "");
}

#[test]
fn limits_are_enforced() {
    check_message(
        "#include __FILE__\n#include __FILE__",
        "the limit of 200 nested includes",
    );
    check_message(
        &format!("#if {}1\n#endif", "!".repeat(5000)),
        "nested operators in #if",
    );
}

#[test]
fn messages_show_includes_and_macros() {
    let files = [
        ("t.c", "#include \"h.h\""),
        ("h.h", "#define BAD @\nint x = BAD;"),
    ];
    let expected = "In file included from t.c:1:
h.h:2:9: error: stray '@' in program
    2 | int x = BAD;
      |         ^~~
h.h:1:13: note: expanded from macro 'BAD'
    1 | #define BAD @
      |             ^
";
    assert_eq!(spell(open(&files, Options::default())).1, expected);
}

#[test]
fn diagnostic_pragmas_hold_for_their_stretch_of_source() {
    let source = "a\n#pragma GCC diagnostic push\n#pragma GCC diagnostic ignored \"-Wunused\"\n\
        b\n#include \"h.h\"\n\
        #pragma GCC diagnostic pop\nd";
    let mut pp = open(&[("t.c", source), ("h.h", "c")], Options::default());
    let warns: Vec<bool> = drain(&mut pp)
        .iter()
        .map(|token| pp.context.warns_at(Warning::UnusedVariable, token.loc))
        .collect();
    assert_eq!(warns, [true, false, false, true]);
}

#[test]
fn literals_have_their_values() {
    let mut pp = open(
        &[(
            "t.c",
            r#"'\377' 'ab' L'é' "a\x41\101\u00e9" u"😀" 0x10ull 09"#,
        )],
        Options::default(),
    );
    let tokens = drain(&mut pp);
    assert_eq!(
        [0, 1, 2].map(|index| pp.char_value(tokens[index])),
        [-1, 0x6162, 0xe9]
    );
    let mut narrow = Vec::new();
    let mut wide = Vec::new();
    pp.decode_string(tokens[3], &mut narrow);
    pp.decode_wide_string(tokens[4], Encoding::Utf16, &mut wide);
    assert_eq!(
        (narrow.as_slice(), wide.as_slice()),
        ("aAAé".as_bytes(), &[0xd83d, 0xde00][..])
    );
    let number = parse_number(pp.spelling(tokens[5]));
    assert!(matches!(
        number,
        Ok(Number::Integer(Integer {
            value: 16,
            is_unsigned: true,
            longs: 2,
            ..
        }))
    ));
    assert!(parse_number(pp.spelling(tokens[6])).is_err());
}

/// Random pieces never cause a panic, and what `-E` prints reads back as the same tokens.
/// `FUZZ_ROUNDS` makes it run longer.
#[test]
fn random_text_is_handled() {
    const PIECES: &str = "\n#define A |\n#define B(x) |\n#define C(x,...) |\n#undef A|\n#if |\n\
        #ifdef A|\n#elif |\n#else|\n#endif|\
        \n#include |\n#embed |\n#line 7 |\n# 3 |\n#pragma |\n#error |\n#|\n|\n|\n| | |\t|\\\n|\
        \\|\r|\0|A|A|B|B(|C(|x|x|(|)|)|)|,|##|#|%:|\
        __VA_ARGS__|__VA_OPT__(|defined|__LINE__|__FILE__|_Pragma(|__has_include(|__has_embed(|\
        __has_attribute(|limit(|\"h\"|<h>|\"|'|\
        'a'|L|u8|/*|*/|//|/|*|.|...|+|-|<|>|=|%|:|?|!|??=|0|1|1e|0x|\\u00e9|é|$|@|once|\
        GCC diagnostic |push_macro(\"A\")|GCC poison ";
    let pieces: Vec<&str> = PIECES.split('|').collect();
    let mut state = 1u64;
    let mut random = |below: usize| {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (state >> 33) as usize % below
    };
    for _ in 0..std::env::var("FUZZ_ROUNDS").map_or(2000, |rounds| rounds.parse().unwrap()) {
        let [source, header] = [30, 6].map(|most| {
            (0..random(most))
                .map(|_| pieces[random(pieces.len())])
                .collect::<String>()
        });
        let files = [("t.c", source.as_str()), ("h", &header), ("a/h", &header)];
        let options = Options {
            no_predefined_macros: true,
            ..Options::default()
        };
        let (tokens, messages) = spell(open(&files, options.clone()));
        let printed = open(&files, options.clone()).print(PrintOptions::default());
        if messages.is_empty() && !tokens.contains(['#', '%']) {
            let options = Options {
                input_kind: InputKind::Preprocessed,
                ..Options::default()
            };
            assert_eq!(
                spell(open(
                    &[("t.i", &String::from_utf8(printed).unwrap())],
                    options
                ))
                .0,
                tokens,
                "{files:?}"
            );
        }
        let mut assembly = open(
            &files,
            Options {
                input_kind: InputKind::Assembly,
                ..options
            },
        );
        assembly.print(PrintOptions {
            keep_comments: true,
            macros: MacroListing::InPlace,
            no_line_markers: false,
        });
    }
}

#[test]
fn a_comma_goes_before_it_is_pasted() {
    check(
        "#define f(x, ...) g(x ## , ## __VA_ARGS__)\nf(a) f(,b)",
        "g ( a ) g ( , b )",
    );
}

#[test]
fn line_numbers_wrap() {
    let (tokens, messages) = spell(open(
        &[("t.c", "#line 4294967298\n__LINE__")],
        Options::default(),
    ));
    assert_eq!(tokens, "2");
    assert!(
        messages.contains("warning: line number out of range"),
        "{messages}"
    );
}

#[test]
fn strict_c89_has_line_comments_only_in_system_headers() {
    let read = |source| {
        let language = Language {
            dialect: Dialect {
                standard: Standard::C89,
                gnu: false,
            },
            ..Language::default()
        };
        spell(open(
            &[("t.c", source), ("sys/s.h", "#define S s // c")],
            Options {
                language,
                ..Options::default()
            },
        ))
    };
    assert_eq!(
        read("#include <s.h>\n#define U u //\nS U 4//**/2"),
        ("s u / / 4 / 2".into(), String::new())
    );
    assert_eq!(read("#if 0\n// /*\n#else\n*/\n#endif\nx").0, "x");
    let (tokens, messages) = read("a // b\nc // d");
    assert_eq!(
        (
            tokens.as_str(),
            messages.matches("not allowed in ISO C90").count()
        ),
        ("a c", 1)
    );
}
