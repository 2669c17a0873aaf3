//! Reading a digest as a curve from ranks to values.
//!
//! Ranks run from 0 to the number of observations. A single observation is a level step, one rank wide. A heavier
//! centroid is a point at the middle of its ranks. Straight lines join these, and the least and the greatest value.

use std::rc::Rc;

use super::{Centroid, between};

pub struct Curve {
    centroids: Rc<Vec<Centroid>>,
    /// Ranks and values, both rising.
    points: Vec<(f64, f64)>,
    pub total: f64,
}

impl Curve {
    pub fn new(centroids: Rc<Vec<Centroid>>, min: f64, max: f64) -> Self {
        crate::work::count(centroids.len());
        let (mut points, mut rank) = (Vec::with_capacity(2 * centroids.len() + 2), 0.0);
        points.push((0.0, min));
        for &Centroid { mean, weight } in centroids.iter() {
            match weight {
                1 => points.extend([(rank, mean), (rank + 1.0, mean)]),
                _ => points.push((rank + weight as f64 / 2.0, mean)),
            }
            rank += weight as f64;
        }
        points.push((rank, max));
        Self { centroids, points, total: rank }
    }

    pub fn min(&self) -> f64 {
        self.points[0].1
    }

    pub fn max(&self) -> f64 {
        self.points[self.points.len() - 1].1
    }

    /// Where the curve jumps, it takes the upper value.
    pub fn value_at(&self, rank: f64) -> f64 {
        let next = self.points.partition_point(|point| point.0 <= rank);
        match self.points.get(next) {
            _ if rank <= 0.0 => self.min(),
            None => self.max(),
            Some(&(end, high)) => {
                let (start, low) = self.points[next - 1];
                between(low, high, (rank - start) / (end - start))
            }
        }
    }

    /// The observation that has `before` others below it.
    pub fn observation(&self, before: f64) -> f64 {
        match before {
            0.0 => self.min(),
            _ if before + 1.0 >= self.total => self.max(),
            _ => self.value_at(before + 0.5),
        }
    }

    /// How many observations lie below a value, and half of those equal to it.
    pub fn rank_of(&self, value: f64) -> f64 {
        let first = self.points.partition_point(|point| point.1 < value);
        let past = self.points.partition_point(|point| point.1 <= value);
        match self.points.get(first) {
            None => self.total,
            Some(&(start, _)) if first < past => (start + self.points[past - 1].0) / 2.0,
            Some(_) if first == 0 => 0.0,
            Some(&(end, high)) => {
                let (start, low) = self.points[first - 1];
                let scale = if (high - low).is_finite() { 1.0 } else { 0.5 };
                between(start, end, (value * scale - low * scale) / (high * scale - low * scale))
            }
        }
    }

    /// The mean of the observations between two quantiles. One that a bound cuts counts whole.
    pub fn mean_between(&self, low: f64, high: f64) -> f64 {
        let first = (low * self.total).floor().min(self.total - 1.0);
        let end = (high * self.total).ceil().max(first + 1.0);
        let sum_over = |divisor: f64| {
            let (mut sum, mut rank) = (0.0, 0.0);
            for centroid in self.centroids.iter() {
                let next = rank + centroid.weight as f64;
                sum += centroid.mean * ((next.min(end) - rank.max(first)).max(0.0) / divisor);
                rank = next;
            }
            sum
        };
        // Dividing last keeps the mean of integers exact, but the sum may overflow.
        let sum = sum_over(1.0);
        let mean = if sum.is_finite() { sum / (end - first) } else { sum_over(end - first) };
        mean.max(self.min()).min(self.max())
    }
}
