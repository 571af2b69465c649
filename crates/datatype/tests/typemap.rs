//! Random nested types against the model, and the limits of the constructors.

mod model;

use model::Typemap;
use muster_base::Class;
use muster_datatype::{Constructor::*, *};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn new(constructor: Constructor) -> Datatype {
    Datatype::new(constructor).unwrap()
}

/// Memory that holds `count` items, and where in it each packed byte lies.
struct Array {
    memory: Vec<u8>,
    origin: isize,
    places: Vec<usize>,
}

impl Array {
    fn new(datatype: &Datatype, count: usize) -> Self {
        let mut map = Typemap::default();
        map.append(&Typemap::of(datatype), count, 0);
        let (low, high) = map.data().unwrap_or((0, 0));
        assert_eq!(datatype.span(count), Some((low, (high - low) as usize)));
        let (origin, len) = (64 - low, (high - low) as usize + 128);
        let mut memory: Vec<u8> = (0..251).collect::<Vec<_>>().repeat(len / 251 + 1);
        memory.truncate(len);
        Self { memory, origin, places: map.bytes().iter().map(|offset| (origin + offset) as usize).collect() }
    }

    fn buffer<'a>(&mut self, datatype: &'a Datatype, count: usize) -> Buffer<'a> {
        // SAFETY: the memory spans the model's type map, and outlives the buffer in each test.
        unsafe { Buffer::new(self.memory.as_mut_ptr().wrapping_offset(self.origin), count, datatype) }
    }

    fn packed(&self) -> Vec<u8> {
        self.places.iter().map(|&place| self.memory[place]).collect()
    }

    fn overlaps(&self) -> bool {
        let mut seen = vec![false; self.memory.len()];
        self.places.iter().any(|&place| std::mem::replace(&mut seen[place], true))
    }
}

fn check_copies(datatype: &Datatype, count: usize, fragment: usize) {
    let mut array = Array::new(datatype, count);
    let (buffer, expected) = (array.buffer(datatype, count), array.packed());
    assert_eq!(buffer.to_vec(), expected);

    let (mut packed, mut places) = (vec![0; expected.len()], Vec::new());
    for (index, piece) in packed.chunks_mut(fragment).enumerate() {
        buffer.pack(index * fragment, piece);
        datatype.for_each_run(index * fragment..index * fragment + piece.len(), |at, len| {
            places.extend((at + array.origin) as usize..(at + array.origin) as usize + len);
        });
    }
    assert_eq!(packed, expected);
    assert_eq!(places, array.places);
    assert_eq!(datatype.is_ascending(count), places.is_sorted_by(|a, b| a < b));
    let (skipped, mut gathered) = (expected.len() / 3, vec![0; expected.len() - expected.len() / 3]);
    Stripe::gather(datatype.stripes(array.origin, skipped..expected.len()), &array.memory, &mut gathered);
    assert_eq!(gathered, expected[skipped..]);
    if array.overlaps() {
        return;
    }

    let (data, mut wanted): (Vec<_>, _) = (expected.iter().map(|byte| !byte).collect(), array.memory.clone());
    array.places.iter().zip(&data).for_each(|(&place, &byte)| wanted[place] = byte);
    data.chunks(fragment).enumerate().rev().for_each(|(index, piece)| buffer.unpack(index * fragment, piece));
    assert!(array.memory == wanted, "unpacking changed other bytes than the type map's");

    let mut copy = Array::new(datatype, count);
    copy.buffer(datatype, count).copy_from(buffer);
    assert!(copy.memory == wanted, "copying changed other bytes than the type map's");
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn bounds_follow_the_typemap(datatype in model::datatype()) {
        let map = Typemap::of(&datatype);
        let (low, high) = map.data().unwrap_or((0, 0));
        for datatype in [Datatype::from_bytes(&datatype.to_bytes()).unwrap(), datatype] {
            prop_assert_eq!((datatype.lower_bound(), datatype.extent()), (map.lower_bound(), map.extent()));
            prop_assert_eq!((datatype.true_lower_bound(), datatype.true_extent()), (low, high - low));
            prop_assert_eq!(Typemap::of(&datatype).bytes(), map.bytes());
            prop_assert_eq!(datatype.size(), map.bytes().len());
        }
    }

    #[test]
    fn fragments_move_the_typemap_and_nothing_else(datatype in model::datatype(), count in 0..20_usize, fragment in 1..3000_usize) {
        let count = count.min(1 + 20_000 / (1 + datatype.size() + datatype.extent().unsigned_abs() / 16));
        check_copies(&datatype, count, fragment);
    }

    #[test]
    fn elements_are_counted_along_the_signature(datatype in model::datatype(), pick: usize) {
        let sizes: Vec<_> = Typemap::of(&datatype).entries.iter().map(|entry| entry.1.size()).collect::<Vec<_>>().repeat(2);
        let elements = pick % (sizes.len() + 1);
        let bytes = sizes[..elements].iter().sum();
        prop_assert_eq!(datatype.elements_in(bytes), Some(elements));
        prop_assert_eq!(datatype.size_of_elements(elements), Some(bytes));
        if sizes.get(elements).is_some_and(|&size| size > 1) {
            prop_assert_eq!(datatype.elements_in(bytes + 1), None);
        }
    }

    #[test]
    fn external32_reverses_each_element(datatype in model::datatype()) {
        let native = Array::new(&datatype, 1).packed();
        let (mut expected, mut rest) = (Vec::new(), &native[..]);
        for (_, basic) in Typemap::of(&datatype).entries {
            expected.extend(rest.split_off(..basic.size()).unwrap().iter().rev());
        }
        let (mut external, mut back) = (vec![0; datatype.external_size()], vec![0; native.len()]);
        datatype.to_external(1, &native, &mut external).unwrap();
        datatype.from_external(1, &external, &mut back);
        prop_assert_eq!((external, back), (expected, native));
    }
}

#[test]
fn every_run_length_is_copied_exactly() {
    for length in (1..140).chain([255, 256, 2047, 2048, 2049]) {
        let (stride, old) = (length as isize + 3, BYTE.clone());
        let displacements = (0..9).map(|index| (index * 5 % 9) * stride).collect();
        let fields = Hindexed { lengths: vec![length, 5], displacements: vec![0, stride], old: old.clone() };
        check_copies(&new(Vector { count: 9, length, stride, old: old.clone() }), 1, 4 * length + 1);
        check_copies(&new(IndexedBlock { length, displacements, old }), 1, 4 * length + 1);
        check_copies(&new(fields), 20, 12 * length + 70);
    }
}

#[test]
fn long_irregular_lists_are_copied_exactly() {
    let lengths = (0..1000).map(|index| 1 + index * 37 % 150).collect();
    let displacements = (0..1000).map(|index| index * 7 % 1000 * 160).collect();
    check_copies(&new(Indexed { lengths, displacements, old: BYTE.clone() }), 1, 25_000);
}

#[test]
fn cost_follows_the_description() {
    let mut doubled = SHORT_INT.clone();
    for _ in 0..50 {
        let displacements = vec![doubled.extent() + 4, 0];
        doubled = new(Struct { lengths: vec![1, 1], displacements, types: vec![doubled.clone(), doubled] });
    }
    assert_eq!(doubled.elements_in(doubled.size() - 4), Some((2 << 50) - 1));
    assert_eq!(Datatype::from_bytes(&doubled.to_bytes()).unwrap().size(), 6 << 50);

    let (huge, mut runs) = (new(Vector { count: 1 << 50, length: 1, stride: 2, old: INT.clone() }), Vec::new());
    huge.for_each_run((1 << 40) + 1..(1 << 40) + 6, |at, len| runs.push((at, len)));
    assert_eq!(runs, [((1 << 41) + 1, 3), ((1 << 41) + 8, 2)]);
}

#[test]
fn nesting_works_up_to_its_limit() {
    let wrap = |old: &Datatype| {
        let (displacements, types) = (vec![2, 0], vec![old.clone(), CHAR.clone()]);
        Datatype::new(Struct { lengths: vec![1, 1], displacements, types })
    };
    let deepest = (0..MAX_NESTING).fold(SHORT.clone(), |old, _| wrap(&old).unwrap());
    assert_eq!(wrap(&deepest).unwrap_err().class(), Class::Type);
    let (mut memory, mut first) = (vec![0_u8; deepest.extent() as usize], [0]);
    memory[2 * MAX_NESTING] = 7;
    // SAFETY: the memory has the type's extent.
    let buffer = unsafe { Buffer::new(memory.as_mut_ptr(), 1, &deepest) };
    buffer.pack(0, &mut first);
    assert_eq!((first[0], buffer.to_vec()[0], deepest.elements_in(2)), (7, 7, Some(1)));
    assert_eq!(Datatype::from_bytes(&deepest.to_bytes()).unwrap().size(), deepest.size());
}

#[test]
fn overflow_is_refused() {
    let old = || DOUBLE.clone();
    for constructor in [
        Contiguous { count: 1 << 60, old: old() },
        Hvector { count: 1 << 31, length: 1 << 31, stride: 0, old: old() },
        Vector { count: 3, length: 1, stride: 1 << 59, old: old() },
        Indexed { lengths: vec![1], displacements: vec![1 << 61], old: old() },
        Hindexed { lengths: vec![1, 1], displacements: vec![isize::MIN, 0], old: old() },
        HindexedBlock { length: 1 << 59, displacements: vec![0, 0], old: old() },
        Resized { lower_bound: isize::MAX, extent: 1, old: old() },
        Subarray { slices: vec![Slice { size: 1 << 30, subsize: 1, start: 0 }; 2], order: Order::C, old: old() },
    ] {
        assert_eq!(Datatype::new(constructor).unwrap_err().class(), Class::Arg);
    }
}

#[test]
fn external32_narrows_only_what_fits() {
    let (mut external, mut native) = ([0; 4], [0; 8]);
    LONG.to_external(1, &(-2_i64).to_ne_bytes(), &mut external).unwrap();
    LONG.from_external(1, &external, &mut native);
    assert_eq!((external, i64::from_ne_bytes(native)), ([255, 255, 255, 254], -2));
    let too_large = LONG.to_external(1, &(1_i64 << 31).to_ne_bytes(), &mut external);
    assert_eq!(too_large.unwrap_err().class(), Class::Conversion);

    let in_file = new(Vector { count: 2, length: 1, stride: 3, old: LONG.clone() });
    let in_file = in_file.represented(|named| Ok(named.external_size())).unwrap();
    assert_eq!((in_file.size(), in_file.extent()), (8, 16));
}
