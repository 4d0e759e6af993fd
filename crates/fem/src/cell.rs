//! The reference cells: the unit simplex and the unit cube of each dimension.

use crate::point::{Point, add_scaled};

/// The shape of a mesh's cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CellKind {
    /// The interval [0, 1].
    Segment,
    /// The triangle with corners at the origin and the two unit vectors.
    Triangle,
    /// The square [0, 1]².
    Quadrilateral,
    /// The tetrahedron with corners at the origin and the three unit vectors.
    Tetrahedron,
    /// The cube [0, 1]³.
    Hexahedron,
}

/// A corner, an edge, a face or the whole of a cell: bit `i` is set if it includes corner `i`.
pub(crate) type Part = u8;

/// The corners of a part, ascending.
pub(crate) fn corners_of(mut part: Part) -> impl Iterator<Item = usize> {
    (0..part.count_ones()).map(move |_| {
        let corner = part.trailing_zeros() as usize;
        part &= part - 1;
        corner
    })
}

/// The part that has the given corners.
pub(crate) fn part_with(corners: impl IntoIterator<Item = usize>) -> Part {
    corners.into_iter().fold(0, |part, corner| part | 1 << corner)
}

pub(crate) fn is_within(inner: Part, outer: Part) -> bool {
    inner & !outer == 0
}

#[rustfmt::skip]
const HEXAHEDRON_NODES: [Point; 27] = [
    [0., 0., 0.], [1., 0., 0.], [1., 1., 0.], [0., 1., 0.], [0., 0., 1.], [1., 0., 1.], [1., 1., 1.], [0., 1., 1.],
    [0.5, 0., 0.], [1., 0.5, 0.], [0.5, 1., 0.], [0., 0.5, 0.],
    [0.5, 0., 1.], [1., 0.5, 1.], [0.5, 1., 1.], [0., 0.5, 1.],
    [0., 0., 0.5], [1., 0., 0.5], [1., 1., 0.5], [0., 1., 0.5],
    [0., 0.5, 0.5], [1., 0.5, 0.5], [0.5, 0., 0.5], [0.5, 1., 0.5], [0.5, 0.5, 0.], [0.5, 0.5, 1.],
    [0.5, 0.5, 0.5],
];

impl CellKind {
    /// 1, 2 or 3.
    pub fn dimension(self) -> usize {
        match self {
            Self::Segment => 1,
            Self::Triangle | Self::Quadrilateral => 2,
            Self::Tetrahedron | Self::Hexahedron => 3,
        }
    }

    /// Whether this is a segment, a triangle or a tetrahedron.
    pub fn is_simplex(self) -> bool {
        matches!(self, Self::Segment | Self::Triangle | Self::Tetrahedron)
    }

    /// Whether this is a segment, a quadrilateral or a hexahedron.
    pub(crate) fn is_tensor(self) -> bool {
        matches!(self, Self::Segment | Self::Quadrilateral | Self::Hexahedron)
    }

    /// The number of corners.
    pub fn corner_count(self) -> usize {
        self.part_corner_count(self.dimension())
    }

    pub(crate) fn of(dimension: usize, tensor: bool) -> Self {
        match (dimension, tensor) {
            (1, _) => Self::Segment,
            (2, false) => Self::Triangle,
            (2, true) => Self::Quadrilateral,
            (_, false) => Self::Tetrahedron,
            (_, true) => Self::Hexahedron,
        }
    }

    /// The number of corners of a part of the given dimension.
    pub(crate) fn part_corner_count(self, dimension: usize) -> usize {
        if self.is_simplex() { dimension + 1 } else { 1 << dimension }
    }

    /// The nodes of the quadratic element in VTK's order, which begins with the corners.
    #[rustfmt::skip]
    pub(crate) fn quadratic_nodes(self) -> &'static [Point] {
        match self {
            Self::Segment => &[[0., 0., 0.], [1., 0., 0.], [0.5, 0., 0.]],
            Self::Triangle => &[
                [0., 0., 0.], [1., 0., 0.], [0., 1., 0.], [0.5, 0., 0.], [0.5, 0.5, 0.], [0., 0.5, 0.],
            ],
            Self::Quadrilateral => &[
                [0., 0., 0.], [1., 0., 0.], [1., 1., 0.], [0., 1., 0.],
                [0.5, 0., 0.], [1., 0.5, 0.], [0.5, 1., 0.], [0., 0.5, 0.], [0.5, 0.5, 0.],
            ],
            Self::Tetrahedron => &[
                [0., 0., 0.], [1., 0., 0.], [0., 1., 0.], [0., 0., 1.],
                [0.5, 0., 0.], [0.5, 0.5, 0.], [0., 0.5, 0.], [0., 0., 0.5], [0.5, 0., 0.5], [0., 0.5, 0.5],
            ],
            Self::Hexahedron => &HEXAHEDRON_NODES,
        }
    }

    /// For each quadratic node, the part whose centre it is.
    pub(crate) fn node_parts(self) -> &'static [Part] {
        match self {
            Self::Segment => &[1, 2, 0b11],
            Self::Triangle => &[1, 2, 4, 0b011, 0b110, 0b101],
            Self::Quadrilateral => &[1, 2, 4, 8, 0b0011, 0b0110, 0b1100, 0b1001, 0b1111],
            Self::Tetrahedron => &[1, 2, 4, 8, 0b0011, 0b0110, 0b0101, 0b1001, 0b1010, 0b1100],
            Self::Hexahedron => &[
                1, 2, 4, 8, 16, 32, 64, 128, 0x03, 0x06, 0x0c, 0x09, 0x30, 0x60, 0xc0, 0x90, 0x11, 0x22,
                0x44, 0x88, 0x99, 0x66, 0x33, 0xcc, 0x0f, 0xf0, 0xff,
            ],
        }
    }

    pub(crate) fn whole(self) -> Part {
        part_with(0..self.corner_count())
    }

    /// Every part, from the corners up to the whole cell.
    pub(crate) fn parts(self) -> Vec<Part> {
        if self.is_tensor() {
            return self.node_parts().to_vec();
        }
        let mut parts: Vec<Part> = (1..=self.whole()).collect();
        parts.sort_by_key(|part| part.count_ones());
        parts
    }

    pub(crate) fn parts_of_dimension(self, dimension: usize) -> Vec<Part> {
        let mut parts = self.parts();
        parts.retain(|part| part.count_ones() as usize == self.part_corner_count(dimension));
        parts
    }

    /// The reference coordinates of a part's centre.
    pub(crate) fn centre(self, part: Part) -> Point {
        let share = 1.0 / f64::from(part.count_ones());
        corners_of(part)
            .fold([0.0; 3], |sum, corner| add_scaled(&sum, share, &self.quadratic_nodes()[corner]))
    }

    /// For each reference axis, the corner at its end.
    pub(crate) fn axis_corners(self) -> &'static [usize] {
        let corners: &[usize] = if self.is_simplex() { &[1, 2, 3] } else { &[1, 3, 4] };
        &corners[..self.dimension()]
    }

    pub(crate) fn measure(self) -> f64 {
        match self {
            Self::Triangle => 0.5,
            Self::Tetrahedron => 1.0 / 6.0,
            _ => 1.0,
        }
    }

    /// Whether reference coordinates lie in the cell, or at most `slack` beyond it. Never true of NaN.
    pub(crate) fn contains(self, at: &Point, slack: f64) -> bool {
        let reach = if self.is_simplex() { at[0] + at[1] + at[2] } else { at[0].max(at[1]).max(at[2]) };
        (at[0] >= -slack) & (at[1] >= -slack) & (at[2] >= -slack) & (reach <= 1.0 + slack)
    }

    /// Moves reference coordinates that rounding left just outside into the cell.
    pub(crate) fn clamp(self, at: &Point) -> Point {
        let at = at.map(|x| x.clamp(0.0, 1.0));
        let sum = at[0] + at[1] + at[2];
        if self.is_simplex() && sum > 1.0 { at.map(|x| x / sum) } else { at }
    }
}
