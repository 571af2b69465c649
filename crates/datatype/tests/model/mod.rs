//! The standard's definition of a type map, entry by entry, and random types to hold against it.

use muster_datatype::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

#[derive(Clone, Default)]
pub struct Typemap {
    /// The offset and type of each basic element.
    pub entries: Vec<(isize, Datatype)>,
    lower_markers: Vec<isize>,
    upper_markers: Vec<isize>,
    /// Where each copy of a member ends, with its padding.
    member_ends: Vec<isize>,
}

impl Typemap {
    pub fn of(datatype: &Datatype) -> Self {
        use Constructor::*;
        let Some(constructor) = datatype.constructor() else { return Self::predefined(datatype) };
        let olds: Vec<_> = constructor.types().iter().map(Self::of).collect();
        let mut map = Self::default();
        let Some(old) = olds.first() else { return map };
        let extent = old.extent();
        let mut blocks = |lengths: Vec<usize>, displacements: &[isize], unit: isize| {
            for (index, (length, displacement)) in lengths.into_iter().zip(displacements).enumerate() {
                map.append(olds.get(index).unwrap_or(old), length, displacement * unit);
            }
        };
        let steps = |count: usize| (0..count as isize).collect::<Vec<_>>();
        match constructor.clone() {
            Dup { .. } | Resized { .. } => blocks(vec![1], &[0], 0),
            Contiguous { count, .. } => blocks(vec![count], &[0], 0),
            Vector { count, length, stride, .. } => blocks(vec![length; count], &steps(count), stride * extent),
            Hvector { count, length, stride, .. } => blocks(vec![length; count], &steps(count), stride),
            Indexed { lengths, displacements, .. } => blocks(lengths, &displacements, extent),
            Hindexed { lengths, displacements, .. } | Struct { lengths, displacements, .. } => {
                blocks(lengths, &displacements, 1)
            }
            IndexedBlock { length, displacements: at, .. } => blocks(vec![length; at.len()], &at, extent),
            HindexedBlock { length, displacements: at, .. } => blocks(vec![length; at.len()], &at, 1),
            Subarray { slices, order, .. } => {
                let selected = |s: &Slice| (0..s.size).map(|i| (s.start..s.start + s.subsize).contains(&i)).collect();
                map.array(old, slices.iter().map(selected).collect(), order);
            }
            Darray { mut rank, dimensions, order, .. } => {
                let mut selected = Vec::new();
                for d in dimensions.iter().rev() {
                    let block = match d.distribution {
                        Distribution::None => d.size,
                        Distribution::Block => d.block.unwrap_or(d.size.div_ceil(d.processes)),
                        Distribution::Cyclic => d.block.unwrap_or(1),
                    };
                    selected.insert(0, (0..d.size).map(|i| i / block % d.processes == rank % d.processes).collect());
                    rank /= d.processes;
                }
                map.array(old, selected, order);
            }
            F90Real { .. } | F90Complex { .. } | F90Integer { .. } => unreachable!("they have no old type"),
        }
        if let Resized { lower_bound, extent, .. } = *constructor {
            (map.lower_markers, map.upper_markers) = (vec![lower_bound], vec![lower_bound + extent]);
        }
        map
    }

    fn predefined(datatype: &Datatype) -> Self {
        let mut map = Self::default();
        match datatype.pair_members() {
            _ if *datatype == LB => map.lower_markers.push(0),
            _ if *datatype == UB => map.upper_markers.push(0),
            Some([value, index]) => {
                map.entries = vec![(0, value.clone()), (value.size().max(4) as isize, index.clone())]
            }
            None => map.entries.push((0, datatype.clone())),
        }
        map
    }

    pub fn append(&mut self, old: &Self, count: usize, at: isize) {
        let (extent, end) = (old.extent(), old.data().map(|_| old.lower_bound() + old.extent()));
        for at in (0..count as isize).map(|index| at + index * extent) {
            self.entries.extend(old.entries.iter().map(|(offset, basic)| (at + offset, basic.clone())));
            self.member_ends.extend(end.map(|end| at + end));
            self.lower_markers.extend(old.lower_markers.iter().min().map(|offset| at + offset));
            self.upper_markers.extend(old.upper_markers.iter().max().map(|offset| at + offset));
        }
    }

    /// `selected` says for each dimension which indices belong to the type.
    fn array(&mut self, old: &Self, mut selected: Vec<Vec<bool>>, order: Order) {
        if order == Order::Fortran {
            selected.reverse();
        }
        let cells = selected.iter().fold(vec![true], |outer, inner| {
            outer.iter().flat_map(|outer| inner.iter().map(move |inner| outer & inner)).collect()
        });
        for index in (0..cells.len()).filter(|&index| cells[index]) {
            self.append(old, 1, index as isize * old.extent());
        }
        (self.lower_markers, self.upper_markers) = (vec![0], vec![cells.len() as isize * old.extent()]);
    }

    /// The offset of each packed byte.
    pub fn bytes(&self) -> Vec<isize> {
        self.entries.iter().flat_map(|(at, basic)| *at..at + basic.size() as isize).collect()
    }

    pub fn data(&self) -> Option<(isize, isize)> {
        let ends = self.entries.iter().map(|(at, basic)| at + basic.size() as isize);
        self.entries.iter().map(|entry| entry.0).min().zip(ends.max())
    }

    pub fn lower_bound(&self) -> isize {
        let (lower, upper) = (self.lower_markers.iter().min().copied(), self.upper_markers.iter().max().copied());
        lower.or(self.data().map(|data| data.0)).or(upper).unwrap_or(0)
    }

    pub fn extent(&self) -> isize {
        let lower = self.lower_bound();
        let alignment = self.entries.iter().map(|entry| entry.1.size()).max().unwrap_or(1);
        let end = self.member_ends.iter().max().copied().or(self.data().map(|data| data.1));
        let padded = end.map_or(0, |end| ((end - lower).max(0) as usize).next_multiple_of(alignment));
        self.upper_markers.iter().max().map_or(padded as isize, |upper| upper - lower)
    }
}

fn derived(old: BoxedStrategy<Datatype>) -> impl Strategy<Value = Datatype> {
    use Constructor::*;
    let length = || prop_oneof![8 => 1..4_usize, 1 => 0..40_usize];
    let count = || prop_oneof![4 => 1..5_usize, 2 => 0..24_usize, 1 => 100..400_usize];
    let blocks = || count().prop_flat_map(move |n| (vec(length(), n), vec(-300..300_isize, n)));
    let order = || select(&[Order::C, Order::Fortran][..]);
    let slice = (0..3_usize, 0..4_usize, 1..3_usize);
    let slice = slice.prop_map(|(start, subsize, after)| Slice {
        size: start + subsize + after - subsize.min(1),
        subsize,
        start,
    });
    let distribution = select(&[Distribution::None, Distribution::Block, Distribution::Cyclic][..]);
    let dimension = (1..9_usize, distribution, proptest::option::of(1..9_usize), 1..4_usize)
        .prop_map(|(size, distribution, block, processes)| Dimension { size, distribution, block, processes });
    let old = || old.clone();
    prop_oneof![
        old().prop_map(|old| Dup { old }),
        (count(), old()).prop_map(|(count, old)| Contiguous { count, old }),
        (count(), length(), -5..45_isize, old()).prop_map(|(count, length, stride, old)| Vector {
            count,
            length,
            stride,
            old
        }),
        (count(), length(), -64..300_isize, old()).prop_map(|(count, length, stride, old)| Hvector {
            count,
            length,
            stride,
            old
        }),
        (blocks(), old()).prop_map(|((lengths, displacements), old)| Indexed { lengths, displacements, old }),
        (blocks(), old()).prop_map(|((lengths, displacements), old)| Hindexed { lengths, displacements, old }),
        (length(), blocks(), old()).prop_map(|(length, (_, displacements), old)| IndexedBlock {
            length,
            displacements,
            old
        }),
        (length(), blocks(), old()).prop_map(|(length, (_, displacements), old)| HindexedBlock {
            length,
            displacements,
            old
        }),
        (-20..20_isize, -20..200_isize, old()).prop_map(|(lower_bound, extent, old)| Resized {
            lower_bound,
            extent,
            old
        }),
        (vec(slice, 1..4), order(), old()).prop_map(|(slices, order, old)| Subarray { slices, order, old }),
        (vec(dimension, 1..4), 0..27_usize, order(), old()).prop_map(|(dimensions, rank, order, old)| {
            let size = dimensions.iter().map(|dimension| dimension.processes).product();
            Darray { size, rank: rank % size, dimensions, order, old }
        }),
        vec(((length(), -50..300_isize), old()), 0..6).prop_map(|fields| {
            let ((lengths, displacements), types) = fields.into_iter().unzip();
            Struct { lengths, displacements, types }
        }),
    ]
    // A random block size may not cover a distributed array.
    .prop_map(|constructor| Datatype::new(constructor.clone()).unwrap_or_else(|_| constructor.types()[0].clone()))
}

pub fn datatype() -> impl Strategy<Value = Datatype> {
    let leaves = [&CHAR, &CHAR, &SHORT, &INT, &DOUBLE, &DOUBLE, &REAL16, &SHORT_INT, &DOUBLE_INT, &LB, &UB];
    let mut strategy = select(leaves.to_vec()).prop_map(Datatype::clone).boxed();
    for _ in 0..3 {
        strategy = prop_oneof![1 => strategy.clone(), 4 => derived(strategy)].boxed();
    }
    strategy
        .prop_filter("the model lists every byte", |datatype| is_small(datatype) && datatype.extent().abs() < 1 << 20)
}

fn is_small(datatype: &Datatype) -> bool {
    let parts_are_small = datatype.constructor().is_none_or(|constructor| constructor.types().iter().all(is_small));
    parts_are_small && datatype.size() < 12_000 && datatype.true_extent() < 1 << 20
}
