//! What an intrinsic does, as the table writes it.
//!
//! ```text
//! term     = 'a'..'z' | number | call                  the letters are the parameters
//! call     = '+'? action modifier* ('(' terms ')')?    with no list, it takes all parameters
//! action   = step | ROW ('/' ROW)*                     the first row that is allowed
//! modifier = '.' lanes | '@' [xyz] | '?' condition | '{' parameter '}' 'z'? | '{all}'
//! ```
//!
//! A call works on the intrinsic's own lanes and length unless a modifier names others. Behind a
//! plus it combines all lanes of its one operand. In a row's name `#` stands for the letters of the
//! lanes and `$` for their bits, and a row that does not exist is passed over.

use planum_ir::Lane;
use planum_x86_isa::{Cc, Length, Row};
use smallvec::SmallVec;

use super::lanes::Lanes;
use crate::own::{Masking, row_named};

#[derive(Clone, Debug)]
pub enum Term {
    Parameter(usize),
    Number(u64),
    Call(Box<Call>),
}

#[derive(Clone, Debug)]
pub struct Call {
    pub action: Action,
    pub reduces: bool,
    pub lane: Lane,
    pub length: Length,
    pub condition: Option<Cc>,
    pub mask: Option<(Term, Masking)>,
    pub args: Vec<Term>,
}

#[derive(Clone, Debug)]
pub enum Action {
    /// Each has a form of the call's length.
    Rows(SmallVec<[&'static Row; 2]>),
    Step(Step),
}

macro_rules! steps {
    ($($(#[$doc:meta])* $variant:ident $name:literal,)*) => {
        /// What the IR says by itself.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Step {
            $($(#[$doc])* $variant,)*
        }

        impl Step {
            fn named(name: &str) -> Option<Step> {
                match name {
                    $($name => Some(Step::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

steps! {
    Add "add",
    Sub "sub",
    Mul "mul",
    Div "div",
    And "and",
    Or "or",
    Xor "xor",
    Not "not",
    Shl "shl",
    Shr "shr",
    Rol "rol",
    Equal "eq",
    Unequal "ne",
    /// Its operand. A number takes the type of a lane.
    Same "same",
    /// The second operand, after the first has done its work.
    Both "both",
    Zero "zero",
    Ones "ones",
    Splat "splat",
    /// A number in the first lane, and zeros in the others.
    Scalar "scalar",
    /// From the last lane to the first. Too few are repeated.
    Set "set",
    SetInOrder "setr",
    /// `(vector, index)`
    Lane "lane",
    /// `(vector, number, index)`
    With "with",
    Load "load",
    LoadUnaligned "loadu",
    Store "store",
    StoreUnaligned "storeu",
    /// Loads one lane.
    Get "get",
    Put "put",
    Prefetch "prefetch",
}

impl Call {
    /// `None` if it needs a row that has no form for these lanes and this length.
    pub fn read(text: &str, lanes: Lanes, length: Length, parameters: usize) -> Option<Call> {
        let mut reader = Reader {
            rest: text,
            lanes,
            length,
            parameters,
        };
        reader.call()
    }

    /// The row that a mask or a rounding would apply to.
    pub fn row(&self) -> Option<&'static Row> {
        match &self.action {
            Action::Rows(rows) => rows.last().copied(),
            Action::Step(_) => None,
        }
    }
}

struct Reader<'a> {
    rest: &'a str,
    lanes: Lanes,
    length: Length,
    parameters: usize,
}

impl<'a> Reader<'a> {
    fn eat(&mut self, sign: char) -> bool {
        let after = self.rest.strip_prefix(sign);
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    fn peek_word(&self) -> &'a str {
        let ends_word = |c: char| !c.is_ascii_alphanumeric() && !"_#$/".contains(c);
        &self.rest[..self.rest.find(ends_word).unwrap_or(self.rest.len())]
    }

    fn word(&mut self) -> &'a str {
        let word = self.peek_word();
        self.rest = &self.rest[word.len()..];
        word
    }

    fn term(&mut self) -> Option<Term> {
        let word = self.peek_word();
        let number = match word.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16),
            None => word.parse(),
        };
        let term = match (word.as_bytes(), number) {
            (_, Ok(number)) => Term::Number(number),
            (b"all", _) => Term::Number(u16::MAX.into()),
            (&[letter], _) => Term::Parameter(usize::from(letter - b'a')),
            _ => return Some(Term::Call(Box::new(self.call()?))),
        };
        self.word();
        Some(term)
    }

    fn call(&mut self) -> Option<Call> {
        let reduces = self.eat('+');
        let name = self.word();
        let mut lane = self.lanes.lane;
        if self.eat('.') {
            lane = Lanes::named(self.word()).lane;
        }
        let mut length = self.length;
        if self.eat('@') {
            length = Length::ALL["xyz".find(self.word())?];
        }
        let mut condition = None;
        if self.eat('?') {
            condition = Cc::named(self.word());
        }
        Some(Call {
            action: self.action(name, length)?,
            reduces,
            lane,
            length,
            condition,
            mask: self.mask(),
            args: self.arguments()?,
        })
    }

    fn action(&self, name: &str, length: Length) -> Option<Action> {
        if let Some(step) = Step::named(name) {
            return Some(Action::Step(step));
        }
        let bits = 8 * self.lanes.lane.bytes();
        let names = name.replace('#', self.lanes.letters);
        let names = names.replace('$', &bits.to_string()).to_ascii_lowercase();
        let has_form = |row: &&Row| {
            let has_vectors = row.operands().iter().any(|operand| operand.is_vector());
            !has_vectors || row.forms().any(|form| form.length == length)
        };
        let rows: SmallVec<_> = names
            .split('/')
            .filter_map(row_named)
            .filter(has_form)
            .collect();
        (!rows.is_empty()).then_some(Action::Rows(rows))
    }

    fn mask(&mut self) -> Option<(Term, Masking)> {
        if !self.eat('{') {
            return None;
        }
        let mask = self.term()?;
        self.eat('}');
        match self.eat('z') {
            true => Some((mask, Masking::Zeroed)),
            false => Some((mask, Masking::Kept)),
        }
    }

    fn arguments(&mut self) -> Option<Vec<Term>> {
        if !self.eat('(') {
            return Some((0..self.parameters).map(Term::Parameter).collect());
        }
        let mut args = Vec::new();
        while !self.eat(')') {
            args.push(self.term()?);
            self.eat(',');
        }
        Some(args)
    }
}
