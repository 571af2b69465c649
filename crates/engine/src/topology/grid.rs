//! Cartesian topologies, in row-major order.

use muster_base::{Result, ensure, error};

use super::Shape;
use crate::Comm;

#[derive(Clone, Copy, Debug)]
pub struct Axis {
    pub len: u32,
    pub periodic: bool,
}

impl Axis {
    /// The coordinate that `at` stands for, unless it is past a border.
    fn place(self, at: i64) -> Option<u32> {
        let len = i64::from(self.len);
        (self.periodic || (0..len).contains(&at)).then(|| at.rem_euclid(len) as u32)
    }
}

pub struct Grid {
    axes: Vec<Axis>,
    size: u32,
}

impl Grid {
    /// A grid that fits `ranks`.
    pub fn new(axes: Vec<Axis>, ranks: u32) -> Result<Self> {
        ensure!(axes.iter().all(|axis| axis.len > 0), Dims, "one of dims is 0, but each must be at least 1");
        match axes.iter().try_fold(1u32, |size, axis| size.checked_mul(axis.len)) {
            Some(size) if size <= ranks => Ok(Self { axes, size }),
            _ => {
                let dims = Vec::from_iter(axes.iter().map(|axis| axis.len));
                Err(error!(Arg, "dims is {dims:?}, which needs more than the communicator's {ranks} ranks"))
            }
        }
    }

    pub fn axes(&self) -> &[Axis] {
        &self.axes
    }

    pub fn size(&self) -> u32 {
        self.size
    }

    pub fn coordinates(&self, rank: u32) -> impl Iterator<Item = u32> {
        self.axes.iter().scan(self.size, move |stride, axis| {
            *stride /= axis.len;
            Some(rank / *stride % axis.len)
        })
    }

    pub fn rank(&self, coordinates: impl Iterator<Item = i64>) -> Result<u32> {
        self.axes.iter().zip(coordinates).enumerate().try_fold(0, |rank, (index, (axis, at))| match axis.place(at) {
            Some(at) => Ok(rank * axis.len + at),
            None => {
                Err(error!(Arg, "coords[{index}] is {at}, but that dimension has {} and is not periodic", axis.len))
            }
        })
    }

    /// The rank that lies `by` places along an axis, unless that is past a border.
    pub fn shift(&self, rank: u32, axis: usize, by: i64) -> Option<u32> {
        let stride: u32 = self.axes[axis + 1..].iter().map(|axis| axis.len).product();
        let at = rank / stride % self.axes[axis].len;
        self.axes[axis].place(i64::from(at) + by).map(|to| rank - at * stride + to * stride)
    }
}

impl Comm {
    /// `None` on the ranks that the grid leaves over.
    pub fn on_grid(&self, grid: Grid) -> Result<Option<Self>> {
        Ok(self.first_ranks(grid.size)?.map(|comm| comm.with_shape(Shape::Grid(grid))))
    }

    /// The part of this communicator's `grid` that passes through this rank along the axes to `keep`.
    pub fn subgrid(&self, grid: &Grid, keep: &[bool]) -> Result<Self> {
        let places = grid.axes.iter().zip(grid.coordinates(self.rank())).zip(keep);
        let color = places.filter(|(_, keep)| !**keep).fold(0, |color, ((axis, at), _)| color * axis.len + at);
        let axes = grid.axes.iter().zip(keep).filter(|(_, keep)| **keep).map(|(axis, _)| *axis).collect();
        let part = self.split(Some(color.into()), 0)?.expect("every rank has a colour");
        let grid = Grid::new(axes, part.size())?;
        Ok(part.with_shape(Shape::Grid(grid)))
    }
}
