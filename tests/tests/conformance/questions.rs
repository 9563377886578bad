//! Pairs each size, alignment, offset, bitfield and constant of a release with its counterpart in `sys`.

use generator::facts::{Definition, Facts, Field, Primitive, Record, Type, Value};
use generator::merge::Api;
use generator::resolve::sys::{BitForm, Bitfield, Dependency, SysPlan, SysRecord, SysType, field_ident};

/// Two expressions that must give the same integer. `ask.h` and `ask.rs` define what they call.
pub struct Question {
    pub topic: &'static str,
    pub c: String,
    pub rust: String,
}

pub fn about(module: &str, api: &Api, release: usize, plan: &SysPlan, deps: &[Dependency<'_>]) -> Vec<Question> {
    let facts = &api.releases[release];
    let mut asker = Asker { facts, deps, questions: Vec::new() };
    for (name, decl) in &facts.types {
        let ident = plan.type_ident(name, api.types[name].variant_at(release).expect("it is in this release"));
        let owner = Owner { c: c_name(facts, name), rust: format!("{module}::{ident}") };
        if asker.is_sized(&Type::Named(name.clone())) {
            asker.ask("sizes", format!("sizeof({})", owner.c), format!("size_of::<{}>()", owner.rust));
            asker.ask("alignments", format!("_Alignof({})", owner.c), format!("align_of::<{}>()", owner.rust));
        }
        match (&decl.definition, asker.definition(plan, ident)) {
            (Definition::Record(record), Some((plan, SysType::Record(planned)))) => {
                asker.fields(&owner, record, "", &members(plan, planned, ""), plan);
            }
            (Definition::Enum(definition), Some((_, SysType::Enum { values, .. }))) => {
                for (name, value) in &definition.values {
                    let variants = || values.iter().filter(|it| is_variant(&it.ident, name));
                    let variant = variants().find(|it| it.item == value.get()).or(variants().next()).expect(name);
                    asker.ask("enumerators", name.clone(), format!("{}::{}.0", owner.rust, variant.ident));
                }
            }
            (Definition::Typedef(_) | Definition::Opaque {}, _) => {}
            _ => panic!("{name} is another kind of type in sys"),
        }
    }
    let mut planned = plan.constants.iter();
    for (name, item) in &api.constants {
        let variants: Vec<_> = planned.by_ref().take(item.variants.len()).collect();
        if let Some(variant) = item.variant_at(release) {
            let shown = &api.releases[item.variants[variant].shown];
            asker.constant(name, &format!("{module}::{}", variants[variant].ident), shown);
        }
    }
    asker.questions
}

fn is_variant(ident: &str, c_name: &str) -> bool {
    let suffix = ident.strip_prefix(c_name).and_then(|rest| rest.strip_prefix("_r"));
    ident == field_ident(c_name) || suffix.is_some_and(|suffix| suffix.chars().all(|c| c.is_ascii_digit() || c == '_'))
}

fn c_name(facts: &Facts, name: &str) -> String {
    let decl = &facts.types[name];
    let keyword = match &decl.definition {
        _ if !decl.tag_only => return name.to_owned(),
        Definition::Enum(_) => "enum",
        Definition::Record(record) if record.union => "union",
        _ => "struct",
    };
    let clashing = name.strip_prefix(&format!("{keyword}_")).filter(|tag| facts.types.contains_key(*tag));
    format!("{keyword} {}", clashing.unwrap_or(name))
}

/// The named record in which a field lies.
struct Owner {
    c: String,
    rust: String,
}

/// A member of a Rust record, with anonymous members opened up as C does.
struct Member<'a> {
    name: &'a str,
    /// The way from the owner to the record that holds it, with a dot after each step.
    parent: String,
    kind: Kind<'a>,
}

enum Kind<'a> {
    Field { offset: u64, ty: String },
    Bits(&'a Bitfield),
}

fn record_named<'a>(plan: &'a SysPlan, ident: &str) -> &'a SysRecord {
    match plan.types.iter().find(|ty| ty.ident == ident).map(|ty| &ty.item) {
        Some(SysType::Record(record)) => record,
        _ => panic!("{ident} is no record"),
    }
}

fn members<'a>(plan: &'a SysPlan, record: &'a SysRecord, parent: &str) -> Vec<Member<'a>> {
    let member = |name, kind| Member { name, parent: parent.to_owned(), kind };
    let mut found: Vec<_> = record.bitfields.iter().map(|bits| member(&bits.getter, Kind::Bits(bits))).collect();
    for field in &record.fields {
        let ty = field.ty.to_string();
        if field.ident.starts_with("anon") && ty.ends_with(&field.ident) {
            found.extend(members(plan, record_named(plan, &ty), &format!("{parent}{}.", field.ident)));
        } else {
            found.push(member(&field.ident, Kind::Field { offset: field.offset, ty }));
        }
    }
    found
}

struct Asker<'a> {
    facts: &'a Facts,
    deps: &'a [Dependency<'a>],
    questions: Vec<Question>,
}

impl<'a> Asker<'a> {
    fn ask(&mut self, topic: &'static str, c: String, rust: String) {
        self.questions.push(Question { topic, c, rust });
    }

    fn is_sized(&self, ty: &Type) -> bool {
        let ty = self.facts.canonical(ty);
        !matches!(ty, Type::Function(_) | Type::Primitive(Primitive::Void) | Type::Array(_, 0))
            && !matches!(self.facts.definition(ty), Some(Definition::Opaque {}))
    }

    /// Follows aliases and re-exports to a definition, and the plan that has it.
    fn definition<'p>(&self, plan: &'p SysPlan, ident: &str) -> Option<(&'p SysPlan, &'p SysType)>
    where
        'a: 'p,
    {
        match &plan.types.iter().find(|ty| ty.ident == ident)?.item {
            SysType::Alias(target) | SysType::Reexport(target) => match target.split("::").collect::<Vec<_>>()[..] {
                ["crate", library, "sys", ident] => {
                    self.definition(self.deps.iter().find(|dep| dep.0 == library)?.2, ident)
                }
                [.., ident] => self.definition(plan, ident),
                [] => None,
            },
            definition => Some((plan, definition)),
        }
    }

    fn fields(&mut self, owner: &Owner, record: &Record, c_parent: &str, rust: &[Member<'_>], plan: &SysPlan) {
        for field in &record.fields {
            match (&field.name, &field.ty) {
                (Some(name), _) => {
                    // A field that another release renamed is found by its place.
                    let in_place =
                        |it: &&Member<'_>| matches!(it.kind, Kind::Field { offset, .. } if offset == field.offset);
                    let member = rust.iter().find(|it| it.name == field_ident(name)).or(rust.iter().find(in_place));
                    let member = member.unwrap_or_else(|| panic!("{} lacks {c_parent}{name}", owner.rust));
                    self.field(owner, field, &format!("{c_parent}{name}"), member, plan);
                }
                (None, Type::Record(inner)) => self.fields(owner, inner, c_parent, rust, plan),
                (None, _) => {}
            }
        }
    }

    fn field(&mut self, owner: &Owner, field: &Field, c_path: &str, member: &Member<'_>, plan: &SysPlan) {
        let (Owner { c, rust }, path) = (owner, format!("{}{}", member.parent, member.name));
        match &member.kind {
            Kind::Bits(bits) => {
                let (ones, number) = match bits.form {
                    BitForm::Integer => ("!0", ""),
                    BitForm::Bool => ("true", ""),
                    BitForm::Enum => ("{ let mut ones = v.GET(); ones.0 = !0; ones }", ".0"),
                };
                let ones = ones.replace("GET", &path);
                let change =
                    format!("|v| unsafe {{ v.{}{}({ones}); v.{path}(){number} as i128 }}", member.parent, bits.setter);
                for aspect in ["FIRST", "COUNT", "READ"] {
                    let c = format!("BITFIELD({c}, {c_path}, {aspect})");
                    self.ask("bitfield facts", c, format!("bitfield::<{rust}>({change})[{aspect}]"));
                }
            }
            Kind::Field { ty, .. } => {
                self.ask("offsets", format!("offsetof({c}, {c_path})"), format!("offset_of!({rust}, {path})"));
                if self.is_sized(&field.ty) {
                    let size = format!("field_size(|v: &{rust}| &raw const v.{path})");
                    self.ask("field sizes", format!("sizeof((({c} *)0)->{c_path})"), format!("unsafe {{ {size} }}"));
                }
                if let Type::Record(inner) = &field.ty
                    && let Some((plan, SysType::Record(planned))) = self.definition(plan, ty)
                {
                    self.fields(
                        owner,
                        inner,
                        &format!("{c_path}."),
                        &members(plan, planned, &format!("{path}.")),
                        plan,
                    );
                }
            }
        }
    }

    /// `shown` are the facts that gave the constant its Rust type.
    fn constant(&mut self, name: &str, path: &str, shown: &Facts) {
        let constant = &shown.constants[name];
        let ty = shown.canonical(&constant.ty);
        let (c, rust) = match (&constant.value, ty) {
            (Value::Text(_), _) => (format!("text({name})"), format!("text({path})")),
            (Value::Float(_), _) => (format!("real({name})"), format!("({path} as f64).to_bits()")),
            (_, Type::Ptr(_) | Type::ConstPtr(_)) => (format!("(uintptr_t)({name})"), format!("{path} as usize")),
            (_, Type::Named(_)) => (name.to_owned(), format!("{path}.0")),
            _ => (name.to_owned(), path.to_owned()),
        };
        self.ask("constants", c, rust);
    }
}
