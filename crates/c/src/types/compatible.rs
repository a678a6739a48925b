//! Compatible and composite types (C11 6.2.7).

use smallvec::SmallVec;

use super::{Class, Detail, Length, Prototype, Type, TypeFlags, Types};

impl Types {
    #[inline]
    pub fn compatible(&self, a: Type, b: Type) -> bool {
        a == b || a.quals() == b.quals() && self.compatible_unqualified(a, b)
    }

    /// Ignores the outermost qualifiers, which for an array are those of its elements.
    pub fn compatible_unqualified(&self, a: Type, b: Type) -> bool {
        let first = &self[a];
        let second = &self[b];
        if first.plain == second.plain {
            return true;
        }
        if first.class != second.class {
            return false;
        }
        match (first.detail, second.detail) {
            (Detail::Tag(_), Detail::Tag(_)) => false,
            (Detail::Array(Length::Fixed(m)), Detail::Array(Length::Fixed(n))) if m != n => false,
            (Detail::Array(_), _) => self.compatible_unqualified(first.base, second.base),
            (Detail::Function(p), Detail::Function(q)) => {
                self.compatible_unqualified(first.base, second.base)
                    && p.is_microsoft == q.is_microsoft
                    && self.compatible_prototypes(p, q)
            }
            _ => match first.class {
                Class::Pointer => {
                    first.plain != Type::NULLPTR
                        && second.plain != Type::NULLPTR
                        && self.compatible(first.base, second.base)
                }
                Class::Complex | Class::Vector => {
                    first.size == second.size && self.compatible(first.base, second.base)
                }
                // An enum and the integer type that holds it.
                _ => (first.flags & second.flags).contains(TypeFlags::COMPLETE),
            },
        }
    }

    fn compatible_prototypes(&self, p: Prototype, q: Prototype) -> bool {
        let (declared, other) = if p.is_declared { (p, q) } else { (q, p) };
        let ours = declared.params.of(&self.params);
        let theirs = other.params.of(&self.params);
        if !declared.is_declared {
            return true;
        }
        if !other.is_declared && theirs.is_empty() {
            let survives_promotion =
                |&param: &Type| self.compatible(param, self.argument_type(param));
            return !declared.variadic && ours.iter().all(survives_promotion);
        }
        declared.variadic == other.variadic
            && ours.len() == theirs.len()
            && ours
                .iter()
                .zip(theirs)
                .all(|(&a, &b)| self.compatible_parameters(a, b))
    }

    /// A transparent union matches the type of any of its members.
    fn compatible_parameters(&self, a: Type, b: Type) -> bool {
        let holds = |union: Type, other: Type| {
            self.has(union, TypeFlags::TRANSPARENT)
                && self
                    .members_of(union)
                    .of(&self.members)
                    .iter()
                    .any(|member| self.compatible_unqualified(member.ty, other))
        };
        self.compatible(a, b) || holds(a, b) || holds(b, a)
    }

    /// The type that says all that two compatible types do. It has the qualifiers of the first.
    pub fn composite(&mut self, a: Type, b: Type) -> Type {
        let first = self[a];
        let second = self[b];
        if first.plain == second.plain || first.class != second.class {
            return a;
        }
        if !matches!(first.class, Class::Pointer | Class::Array | Class::Function) {
            return a;
        }
        let base = self.composite(first.base, second.base);
        match (first.detail, second.detail) {
            (Detail::Array(m), Detail::Array(n)) => {
                let length = match (m, n) {
                    (Length::Fixed(_), _) | (_, Length::Unknown) => m,
                    (_, Length::Fixed(_)) | (Length::Unknown | Length::Unspecified, _) => n,
                    _ => m,
                };
                if (base, length) == (first.base, m) {
                    a
                } else {
                    self.array_of(base, length)
                }
            }
            (Detail::Function(p), Detail::Function(q)) if p.is_declared && q.is_declared => {
                let pairs = p.params.indices().zip(q.params.indices());
                let params: SmallVec<[Type; 8]> = pairs
                    .map(|(i, j)| self.composite(self.params[i], self.params[j]))
                    .collect();
                let is_same = base == first.base && params[..] == *p.params.of(&self.params);
                if is_same {
                    a
                } else {
                    let params = crate::list::List::append(&mut self.params, &params);
                    self.function_returning(base, Prototype { params, ..p })
                }
            }
            (Detail::Function(p), Detail::Function(q)) => self.function_returning(
                base,
                if p.is_declared || !q.is_declared && q.params.is_empty() {
                    p
                } else {
                    q
                },
            ),
            _ if base == first.base => a,
            _ => self.pointer_to(base).with(a.quals()),
        }
    }
}
