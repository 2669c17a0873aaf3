//! Places on the Earth as scores, and the ranges of scores that cover an area.
//!
//! A score interleaves 26 bits of longitude with 26 of latitude, so each cell of a coarser grid is one
//! range of scores. The arithmetic is in Redis's order, because its rounding shows in replies.

use std::ops::Range;

const FINEST: u32 = 26;
const MAX_LONGITUDE: f64 = 180.0;
/// Where the Web Mercator map ends.
const MAX_LATITUDE: f64 = 85.051_128_78;
const EARTH_RADIUS: f64 = 6_372_797.560_856;
const HALF_EQUATOR: f64 = 20_037_726.37;
const DEGREE: f64 = std::f64::consts::PI / 180.0;

#[derive(Clone, Copy)]
pub struct Point {
    pub longitude: f64,
    pub latitude: f64,
}

/// A cell of the grid that has 2^`level` columns and rows.
#[derive(Clone, Copy, PartialEq)]
struct Cell {
    column: u32,
    row: u32,
    level: u32,
}

/// The masks that part bits into groups of 1, 2, 4, 8, 16 and 32.
const GROUPS: [u64; 6] = [
    0x5555_5555_5555_5555,
    0x3333_3333_3333_3333,
    0x0F0F_0F0F_0F0F_0F0F,
    0x00FF_00FF_00FF_00FF,
    0x0000_FFFF_0000_FFFF,
    0x0000_0000_FFFF_FFFF,
];

fn to_even_bits(value: u32) -> u64 {
    (0..5).rfold(value.into(), |bits, step| (bits | bits << (1 << step)) & GROUPS[step])
}

fn from_even_bits(bits: u64) -> u32 {
    (0..5).fold(bits & GROUPS[0], |bits, step| (bits | bits >> (1 << step)) & GROUPS[step + 1]) as u32
}

impl Cell {
    fn around(point: Point, level: u32, max_latitude: f64) -> Self {
        let index = |degrees: f64, max: f64| ((degrees + max) / (2.0 * max) * f64::from(1 << level)) as u32;
        Self {
            column: index(point.longitude, MAX_LONGITUDE),
            row: index(point.latitude, max_latitude),
            level,
        }
    }

    fn bits(self) -> u64 {
        to_even_bits(self.column) << 1 | to_even_bits(self.row)
    }

    /// The south-western and north-eastern corners.
    fn corners(self) -> [Point; 2] {
        let degrees =
            |index: u32, max: f64| f64::from(index) / f64::from(1 << self.level) * (2.0 * max) - max;
        [0, 1].map(|step| Point {
            longitude: degrees(self.column.wrapping_add(step), MAX_LONGITUDE),
            latitude: degrees(self.row.wrapping_add(step), MAX_LATITUDE),
        })
    }

    /// The grid wraps round in both directions.
    fn moved(self, east: i32, north: i32) -> Self {
        let step =
            |index: u32, by| if by == 0 { index } else { index.wrapping_add_signed(by) % (1 << self.level) };
        Self { column: step(self.column, east), row: step(self.row, north), ..self }
    }

    fn scores(self) -> Range<f64> {
        let score = |bits: u64| (bits << (2 * (FINEST - self.level))) as f64;
        score(self.bits())..score(self.bits() + 1)
    }
}

/// Any sorted set can be read as places. This is what C makes of a score on x86.
pub fn score_bits(score: f64) -> u64 {
    match score {
        ..0.0 => score as i64 as u64,
        _ if score < u64::MAX as f64 => score as u64,
        _ => 0,
    }
}

impl Point {
    pub fn is_on_map(self) -> bool {
        self.longitude.abs() <= MAX_LONGITUDE && self.latitude.abs() <= MAX_LATITUDE
    }

    pub fn score(self) -> i64 {
        Cell::around(self, FINEST, MAX_LATITUDE).bits() as i64
    }

    /// The middle of the score's cell.
    pub fn of_score(score: f64) -> Self {
        let bits = score_bits(score);
        let [low, high] =
            Cell { column: from_even_bits(bits >> 1), row: from_even_bits(bits), level: FINEST }.corners();
        Self {
            longitude: ((low.longitude + high.longitude) / 2.0).clamp(-MAX_LONGITUDE, MAX_LONGITUDE),
            latitude: ((low.latitude + high.latitude) / 2.0).clamp(-MAX_LATITUDE, MAX_LATITUDE),
        }
    }

    /// The standard geohash, whose grid reaches the poles. There are no bits for its last character.
    pub fn geohash(self) -> [u8; 11] {
        let bits = Cell::around(self, FINEST, 90.0).bits();
        let digit =
            |place: usize| 47usize.checked_sub(5 * place).map_or(0, |shift| (bits >> shift) as usize % 32);
        std::array::from_fn(|place| b"0123456789bcdefghjkmnpqrstuvwxyz"[digit(place)])
    }

    fn meters_north_or_south(self, other: Self) -> f64 {
        EARTH_RADIUS * (other.latitude * DEGREE - self.latitude * DEGREE).abs()
    }

    /// By the haversine formula.
    pub fn meters_to(self, other: Self) -> f64 {
        let across = ((other.longitude * DEGREE - self.longitude * DEGREE) / 2.0).sin();
        if across == 0.0 {
            return self.meters_north_or_south(other);
        }
        let (from, to) = (self.latitude * DEGREE, other.latitude * DEGREE);
        let along = ((to - from) / 2.0).sin();
        2.0 * EARTH_RADIUS * (along * along + from.cos() * to.cos() * across * across).sqrt().min(1.0).asin()
    }
}

#[derive(Clone, Copy)]
pub enum Shape {
    Circle { radius: f64 },
    Box { width: f64, height: f64 },
}

pub struct Area {
    pub centre: Point,
    pub shape: Shape,
    /// Meters in the unit of the shape's sizes.
    pub unit: f64,
}

impl Area {
    /// The distance from the centre in meters, if the point is inside.
    pub fn reach(&self, point: Point) -> Option<f64> {
        let distance = || self.centre.meters_to(point);
        match self.shape {
            Shape::Circle { radius } => Some(distance()).filter(|meters| *meters <= radius * self.unit),
            Shape::Box { width, height } => {
                let abreast = Point { latitude: point.latitude, ..self.centre };
                let is_inside = point.meters_north_or_south(self.centre) <= height * self.unit / 2.0
                    && point.meters_to(abreast) <= width * self.unit / 2.0;
                is_inside.then(distance)
            }
        }
    }

    /// Half the width, half the height, and the distance to the farthest point, in meters.
    fn extent(&self) -> [f64; 3] {
        let sizes = match self.shape {
            Shape::Circle { radius } => [radius; 3],
            Shape::Box { width, height } => {
                let (east, north) = (width / 2.0, height / 2.0);
                [east, north, (east * east + north * north).sqrt()]
            }
        };
        sizes.map(|size| size * self.unit)
    }

    /// The corners of a box round the area, which is widest on the side of the nearer pole.
    fn bounds(&self) -> [Point; 2] {
        let (Point { longitude, latitude }, [east, north, _]) = (self.centre, self.extent());
        let height = north / EARTH_RADIUS / DEGREE;
        let poleward = if latitude < 0.0 { latitude - height } else { latitude + height };
        let width = east / EARTH_RADIUS / (poleward * DEGREE).cos() / DEGREE;
        [-1.0, 1.0]
            .map(|side| Point { longitude: longitude + side * width, latitude: latitude + side * height })
    }

    /// The level whose cells are about as large as the area. They narrow towards the poles.
    fn level(&self) -> u32 {
        let [.., radius] = self.extent();
        let doublings =
            std::iter::successors(Some(radius), |size| Some(size * 2.0)).take(2 * FINEST as usize);
        let narrowing = [66.0, 80.0].iter().filter(|limit| self.centre.latitude.abs() > **limit).count();
        let level = doublings.take_while(|size| *size < HALF_EQUATOR).count().saturating_sub(1 + narrowing);
        (level as u32).clamp(1, FINEST)
    }

    /// The scores of the centre's cell and of those of its neighbours that matter, in Redis's order.
    pub fn score_ranges(&self) -> Vec<Range<f64>> {
        let [low, high] = self.bounds();
        let mut cell = Cell::around(self.centre, self.level(), MAX_LATITUDE);
        let ([near, _], [_, far]) = (cell.moved(-1, -1).corners(), cell.moved(1, 1).corners());
        let falls_short = far.latitude < high.latitude
            || near.latitude > low.latitude
            || far.longitude < high.longitude
            || near.longitude > low.longitude;
        if falls_short && cell.level > 1 {
            cell = Cell::around(self.centre, cell.level - 1, MAX_LATITUDE);
        }
        let [near, far] = cell.corners();
        let is_needless = |(east, north): (i32, i32)| {
            north < 0 && near.latitude < low.latitude
                || north > 0 && far.latitude > high.latitude
                || east < 0 && near.longitude < low.longitude
                || east > 0 && far.longitude > high.longitude
        };
        let mut ranges = Vec::with_capacity(9);
        for step in [(0, 0), (0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)] {
            let scores = cell.moved(step.0, step.1).scores();
            if !(cell.level > 1 && is_needless(step) || ranges.contains(&scores)) {
                ranges.push(scores);
            }
        }
        ranges
    }
}
