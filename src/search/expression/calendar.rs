//! Dates of the Gregorian calendar, in UTC.

pub const DAY: i64 = 86_400;
/// JavaScript's dates end here too, some 270,000 years away.
const MAX_TIME: f64 = 8.64e12;
const DAYS_IN_400_YEARS: i64 = 146_097;
/// From the first of March of the year 0 to 1970.
const DAYS_TO_EPOCH: i64 = 719_468;

pub struct Date {
    /// Seconds since 1970.
    pub time: i64,
    pub year: i64,
    /// From 1, like the day.
    pub month: i64,
    pub day: i64,
}

/// Days since 1970. A year is taken to start in March, so that the leap day comes last and the lengths of the other
/// months repeat after five.
pub fn days_until(year: i64, month: i64, day: i64) -> i64 {
    let year = year - i64::from(month < 3);
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    365 * year + leap_days + (153 * ((month + 9) % 12) + 2) / 5 + day - 1 - DAYS_TO_EPOCH
}

impl Date {
    pub fn at(time: f64) -> Option<Self> {
        let time = (time.abs() <= MAX_TIME).then_some(time.floor() as i64)?;
        let days = time.div_euclid(DAY);
        // Going by the mean length of a year is wrong by one at most.
        let mut year = 1971 + (400 * days).div_euclid(DAYS_IN_400_YEARS);
        while days_until(year, 1, 1) > days {
            year -= 1;
        }
        let month = (1..=12).rfind(|month| days_until(year, *month, 1) <= days)?;
        Some(Self { time, year, month, day: days - days_until(year, month, 0) })
    }

    pub fn days(&self) -> i64 {
        self.time.div_euclid(DAY)
    }

    /// Sunday is 0.
    pub fn day_of_week(&self) -> i64 {
        (self.days() + 4).rem_euclid(7)
    }

    /// From 0.
    pub fn day_of_year(&self) -> i64 {
        self.days() - days_until(self.year, 1, 1)
    }

    /// The year and the week of ISO 8601, which are those of the week's Thursday.
    pub fn iso_week(&self) -> (i64, i64) {
        let thursday = self.days() + 3 - (self.day_of_week() + 6) % 7;
        let has_begun = |year: i64| i64::from(days_until(year, 1, 1) <= thursday);
        let year = self.year - 1 + has_begun(self.year) + has_begun(self.year + 1);
        (year, (thursday - days_until(year, 1, 1)) / 7 + 1)
    }
}
