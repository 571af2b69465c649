//! Every predefined operation on every predefined type, against arithmetic on small whole numbers.
//!
//! Values go in and out through external32, whose formats the test can write for any type.

use muster_base::Class;
use muster_datatype::*;

#[derive(Clone, Copy, PartialEq)]
enum Family {
    Signed,
    Unsigned,
    Logical,
    Bits,
    Real,
    Complex,
    Located,
    Other,
}

fn family(datatype: &Datatype) -> Family {
    let has = |words: &[&str]| words.iter().any(|word| datatype.name().unwrap().contains(word));
    match () {
        _ if has(&["PACKED", "WCHAR", "_LB", "_UB", "2COMPLEX", "2DOUBLE_COMPLEX"]) => Family::Other,
        _ if datatype.pair_members().is_some() => Family::Located,
        _ if has(&["COMPLEX"]) => Family::Complex,
        _ if has(&["FLOAT", "DOUBLE", "REAL"]) => Family::Real,
        _ if has(&["LOGICAL", "BOOL"]) => Family::Logical,
        _ if has(&["BYTE"]) => Family::Bits,
        _ if has(&["UNSIGNED", "UINT", "CHAR"]) && *datatype != SIGNED_CHAR => Family::Unsigned,
        _ => Family::Signed,
    }
}

/// A real part and an imaginary part, or a value and an index.
type Value = (i128, i128);

fn expected(op: &Op, family: Family, (a, i): Value, (b, j): Value) -> Option<Value> {
    use Family::*;
    let plain = match (op.to_string().as_str(), family) {
        ("MPI_SUM", Complex) => return Some((a + b, i + j)),
        ("MPI_PROD", Complex) => return Some((a * b - i * j, a * j + i * b)),
        ("MPI_MINLOC", Located) => return Some((a, i).min((b, j))),
        ("MPI_MAXLOC", Located) => return Some(if (-a, i) < (-b, j) { (a, i) } else { (b, j) }),
        ("MPI_SUM", Signed | Unsigned | Real) => a + b,
        ("MPI_PROD", Signed | Unsigned | Real) => a * b,
        ("MPI_MIN", Signed | Unsigned | Real) => a.min(b),
        ("MPI_MAX", Signed | Unsigned | Real) => a.max(b),
        ("MPI_BAND", Signed | Unsigned | Bits) => a & b,
        ("MPI_BOR", Signed | Unsigned | Bits) => a | b,
        ("MPI_BXOR", Signed | Unsigned | Bits) => a ^ b,
        ("MPI_LAND", Signed | Unsigned | Logical) => (a != 0 && b != 0).into(),
        ("MPI_LOR", Signed | Unsigned | Logical) => (a != 0 || b != 0).into(),
        ("MPI_LXOR", Signed | Unsigned | Logical) => ((a != 0) != (b != 0)).into(),
        _ => return None,
    };
    Some((plain, 0))
}

fn ieee(value: i128, bytes: usize) -> i128 {
    let exponent_bits = [5, 8, 11, 15][bytes.ilog2() as usize - 1];
    let (fraction_bits, magnitude) = (8 * bytes as u32 - 1 - exponent_bits, value.abs());
    let Some(log) = magnitude.checked_ilog2() else { return 0 };
    let exponent = i128::from(log) + (1 << (exponent_bits - 1)) - 1;
    i128::from(value < 0) << (8 * bytes - 1)
        | exponent << fraction_bits
        | (magnitude - (1 << log)) << (fraction_bits - log)
}

fn external(datatype: &Datatype, value: Value) -> Vec<u8> {
    let size = datatype.external_size();
    let bytes = |bits: i128, len: usize| bits.to_be_bytes()[16 - len..].to_vec();
    match (family(datatype), datatype.pair_members()) {
        (_, Some([first, second])) => [external(first, value), external(second, (value.1, 0))].concat(),
        (Family::Complex, _) => [value.0, value.1].map(|part| bytes(ieee(part, size / 2), size / 2)).concat(),
        (Family::Real, _) => bytes(ieee(value.0, size), size),
        _ => bytes(value.0, size),
    }
}

fn packed(datatype: &Datatype, values: &[Value]) -> Vec<u8> {
    let external: Vec<_> = values.iter().flat_map(|&value| external(datatype, value)).collect();
    let mut native = vec![0; values.len() * datatype.size()];
    datatype.from_external(values.len(), &external, &mut native);
    native
}

/// Runs `work` on a misaligned buffer that holds these packed bytes, and returns them afterwards.
fn in_memory(datatype: &Datatype, packed: &[u8], work: impl FnOnce(Buffer)) -> Vec<u8> {
    let count = packed.len() / datatype.size();
    let mut memory = vec![0_u8; 1 + count * datatype.extent() as usize];
    // SAFETY: the memory has the extent of `count` items.
    let buffer = unsafe { Buffer::new(memory[1..].as_mut_ptr(), count, datatype) };
    buffer.unpack(0, packed);
    work(buffer);
    buffer.to_vec()
}

#[test]
fn every_operation_on_every_type() {
    let mut pairs = 0;
    for datatype in Datatype::all_predefined() {
        let family = family(datatype);
        // Floats skip zero, whose sign the model lacks.
        let numbers: &[i128] = match family {
            Family::Unsigned | Family::Logical | Family::Bits => &[0, 1, 2, 5, 11],
            Family::Signed => &[-7, -1, 0, 2, 11],
            _ => &[-7, -3, 1, 2, 11],
        };
        let values =
            |step: usize| -> Vec<_> { (0..150).map(|n| (numbers[n / step % 5], numbers[n / 25 * step % 4])).collect() };
        let (left, right) = (values(1), values(5));
        for op in (0..0x40).filter_map(Op::predefined) {
            let wanted: Option<Vec<_>> = left.iter().zip(&right).map(|(&a, &b)| expected(op, family, a, b)).collect();
            let Some(wanted) = wanted else {
                assert_eq!(
                    op.reducer(datatype).err().map(|error| error.class()),
                    Some(Class::Op),
                    "{op} on {datatype}"
                );
                continue;
            };
            let (reducer, wanted) = (op.reducer(datatype).unwrap(), packed(datatype, &wanted));
            let (mut left, right) = (packed(datatype, &left), packed(datatype, &right));
            let result = in_memory(datatype, &right, |right| {
                in_memory(datatype, &left, |left| reducer.apply(left, right));
            });
            assert_eq!(result, wanted, "{op} on {datatype}");
            if let Some(kernel) = reducer.kernel() {
                let out = left.as_mut_ptr();
                // SAFETY: the two have the same length.
                unsafe { kernel.run(out, right.as_ptr(), out, right.len()) };
                assert_eq!(left, wanted, "{op} on {datatype}, into the left operand");
            }
            pairs += 1;
        }
    }
    assert!(pairs > 350, "only {pairs} pairs of operation and type");
}

#[test]
fn integers_wrap_and_keep_their_sign() {
    let apply = |op: &Op, left: u32| {
        let mut right = [2_u32];
        op.reducer(&UINT32_T).unwrap().apply(Buffer::of(&[left]), Buffer::of_mut(&mut right));
        right[0]
    };
    assert_eq!((apply(&SUM, u32::MAX), apply(&MAX, u32::MAX)), (1, u32::MAX));
}

#[test]
fn bytes_can_count_as_numbers() {
    let (mut left, mut right, max) = ([200_u8], [3_u8], MAX.clone().with_bytes_as_numbers());
    // SAFETY: each array holds one byte.
    let buffers = unsafe { (Buffer::bytes(left.as_mut_ptr(), 1), Buffer::bytes(right.as_mut_ptr(), 1)) };
    max.reducer(&BYTE).unwrap().apply(buffers.0, buffers.1);
    assert_eq!(right, [200]);
    assert!(max.reducer(&PACKED).is_err());
}

#[test]
fn accumulation_crosses_layouts_and_stages() {
    let strided =
        Datatype::new(Constructor::Vector { count: 3000, length: 1, stride: 2, old: DOUBLE.clone() }).unwrap();
    let origin: Vec<_> = (0..3000).map(f64::from).collect();
    for (op, wanted) in [(&SUM, 2999.5), (&REPLACE, 2999.0), (&NO_OP, 0.5)] {
        let mut target = vec![0.5; 6000];
        // SAFETY: the vector covers the type's extent.
        let buffer = unsafe { Buffer::new(target.as_mut_ptr().cast(), 1, &strided) };
        op.packed_kernel(&strided).unwrap().apply(Buffer::of(&origin), buffer);
        assert_eq!(target[5997..], [0.5, wanted, 0.5]);
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn long_double_rounds_to_nearest_even() {
    let narrowed = |quad: u128| {
        let mut native = [0; 16];
        LONG_DOUBLE.from_external(1, &quad.to_be_bytes(), &mut native);
        u128::from_le_bytes(native)
    };
    let (quad_one, one) = (0x3fff << 112, 0x3fff_8000_0000_0000_0000);
    assert_eq!(narrowed(quad_one | 1 << 48), one);
    assert_eq!(narrowed(quad_one | 3 << 48), one + 2);
    assert_eq!(narrowed(quad_one - 1), one);
    assert_eq!(narrowed(0x7fff << 112 | 1), 0x7fff_c000_0000_0000_0000, "not a number stays so");
}
