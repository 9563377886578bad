//! Records and signatures, made at random.

/// Each scalar in C and in Rust, with its bits if it can be a bitfield. `start.c` defines the one-word C names.
pub const SCALARS: [(&str, &str, u64); 15] = [
    ("float", "f32", 0),
    ("double", "f64", 0),
    ("pointer", "sys::pointer", 0),
    ("_Bool", "bool", 1),
    ("char", "c_char", 8),
    ("int8_t", "i8", 8),
    ("uint8_t", "u8", 8),
    ("short", "i16", 16),
    ("uint16_t", "u16", 16),
    ("int", "i32", 32),
    ("unsigned", "u32", 32),
    ("long", "i64", 64),
    ("uint64_t", "u64", 64),
    ("small", "sys::small", 0),
    ("wide", "sys::wide", 0),
];

/// An index into [`SCALARS`] or into the batch's records.
#[derive(Clone, Copy)]
pub enum Type {
    Scalar(usize),
    Record(usize),
}

#[derive(Clone, Copy)]
pub enum Form {
    Plain,
    Array(u64),
    Bits(u64),
    /// A bitfield without a name, perhaps without a width.
    Gap(u64),
}

pub struct Field {
    pub ty: Type,
    pub form: Form,
    pub align: Option<u64>,
    pub packed: bool,
}

pub struct Record {
    pub union: bool,
    pub fields: Vec<Field>,
    pub align: Option<u64>,
    pub packed: bool,
    /// The number of `#pragma pack`.
    pub pack: Option<u64>,
}

pub struct Signature {
    pub params: Vec<Type>,
    pub result: Type,
}

pub struct Batch {
    pub records: Vec<Record>,
    pub signatures: Vec<Signature>,
}

impl Record {
    /// The fields that hold a value, with their numbers. There is at least one.
    pub fn named(&self) -> impl Iterator<Item = (usize, &Field)> {
        self.fields.iter().enumerate().filter(|(_, field)| !matches!(field.form, Form::Gap(_)))
    }

    fn has_packing(&self) -> bool {
        self.packed || self.pack.is_some() || self.fields.iter().any(|field| field.packed)
    }
}

impl Batch {
    pub fn random(seed: u64, count: usize) -> Self {
        let mut dice = Dice(fastrand::Rng::with_seed(seed));
        let records = Vec::from_iter((0..count).map(|index| dice.record(index)));
        let signatures = (0..count).map(|index| {
            // Long lists use up the registers.
            let most = if dice.one_in(4) { 14 } else { 4 };
            let mut types = Vec::from_iter((0..1 + dice.below(most)).map(|_| dice.ty(count, 3)));
            let place = dice.below(types.len() as u64 + 1) as usize;
            types.insert(place, Type::Record(index));
            Signature { result: types.remove(0), params: types }
        });
        Self { signatures: signatures.collect(), records }
    }

    /// Whether it has one of the rare things on which compilers may differ. All others must be bound.
    pub fn is_odd(&self, signature: &Signature) -> bool {
        signature.params.iter().chain([&signature.result]).any(|ty| self.holds_oddity(*ty))
    }

    fn holds_oddity(&self, ty: Type) -> bool {
        let Type::Record(index) = ty else { return false };
        let record = &self.records[index];
        record.fields.iter().any(|field| {
            let is_misaligned = |inner: usize| record.has_packing() || self.records[inner].has_packing();
            matches!(field.form, Form::Gap(_) | Form::Array(0))
                || matches!(field.ty, Type::Record(inner) if is_misaligned(inner))
                || self.holds_oddity(field.ty)
        })
    }
}

struct Dice(fastrand::Rng);

impl Dice {
    fn below(&mut self, limit: u64) -> u64 {
        self.0.u64(..limit)
    }

    fn one_in(&mut self, count: u64) -> bool {
        self.below(count) == 0
    }

    fn power(&mut self, one_in: u64, below: u64) -> Option<u64> {
        self.one_in(one_in).then(|| 1 << self.below(below))
    }

    /// One of the first `records`, or a scalar. Floats decide which registers are used, so they are frequent.
    fn ty(&mut self, records: usize, one_in: u64) -> Type {
        match self.below(5) {
            _ if records > 0 && self.one_in(one_in) => Type::Record(self.below(records as u64) as usize),
            0 | 1 => Type::Scalar(0),
            _ => Type::Scalar(self.below(SCALARS.len() as u64) as usize),
        }
    }

    fn record(&mut self, index: usize) -> Record {
        let most = if self.one_in(6) { 7 } else { 3 };
        let mut fields = Vec::from_iter((0..1 + self.below(most)).map(|_| self.field(index)));
        if self.one_in(12) {
            let scalar = 4 + self.below(9) as usize;
            let width = if self.one_in(3) { 0 } else { 1 + self.below(SCALARS[scalar].2) };
            let gap = Field { ty: Type::Scalar(scalar), form: Form::Gap(width), align: None, packed: false };
            fields.insert(self.below(fields.len() as u64 + 1) as usize, gap);
        }
        let (union, packed) = (self.one_in(5), self.one_in(8));
        Record { union, fields, align: self.power(8, 6), packed, pack: self.power(10, 3) }
    }

    fn field(&mut self, records: usize) -> Field {
        let ty = self.ty(records, 5);
        let form = match ty {
            Type::Scalar(scalar) if SCALARS[scalar].2 > 0 && self.one_in(3) => {
                Form::Bits(1 + self.below(SCALARS[scalar].2))
            }
            _ if self.one_in(150) => Form::Array(0),
            _ if self.one_in(6) => Form::Array(1 + self.below(3)),
            _ => Form::Plain,
        };
        let align = self.power(7, 5).filter(|_| !matches!(form, Form::Bits(_)));
        Field { ty, form, align, packed: self.one_in(25) }
    }
}
