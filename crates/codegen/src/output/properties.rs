//! The note that tells the loader which checks of control flow an object is fit for.

use planum_object::{Object, SectionFlags, SectionKind, SectionName};

const SECTION: &str = ".note.gnu.property";

#[derive(Clone, Copy)]
pub struct PropertyNote {
    /// The machine's number for the features that all objects of a program must have.
    pub property: u32,
    /// With none there is no note.
    pub features: u32,
}

impl PropertyNote {
    fn words(self) -> Option<[u32; 8]> {
        const PROPERTY_NOTE: u32 = 5;
        let owner = u32::from_le_bytes(*b"GNU\0");
        // The sizes of the owner's name and of the contents come first. Each property has a size too.
        let note = [
            4,
            16,
            PROPERTY_NOTE,
            owner,
            self.property,
            4,
            self.features,
            0,
        ];
        (self.features != 0).then_some(note)
    }

    pub fn add_to(self, object: &mut Object<'_>) {
        if let Some(words) = self.words() {
            let name = SectionName::new(SECTION, SectionKind::NOTE, SectionFlags::ALLOC);
            let section = object.section(name);
            object.append(section, words.map(u32::to_le_bytes).as_flattened(), 8);
        }
    }

    /// The same as directives.
    pub fn text(self) -> String {
        let Some(words) = self.words() else {
            return String::new();
        };
        let words = words.map(|word| format!("{word:#x}")).join(",");
        format!("\t.section {SECTION},\"a\",@note\n\t.balign 8\n\t.long {words}\n")
    }
}
