use super::calendar::{DAY, Date, days_until};
use super::*;

fn show(value: &Value) -> String {
    match value {
        Value::Missing => "missing".into(),
        Value::Null => "null".into(),
        Value::List(items) => format!("[{}]", items.iter().map(show).collect::<Vec<_>>().join("|")),
        _ => String::from_utf8_lossy(&value.text().unwrap()).into(),
    }
}

fn run(text: &str) -> String {
    let value_of = |name: &[u8]| match name {
        b"n" => Value::Number(7.5),
        b"s" | b"odd name" => b"Tide Pool"[..].into(),
        b"ts" => Value::Number(1_709_213_415.0),
        b"large" => vec![b'a'; 1 << 20][..].into(),
        _ => Value::Missing,
    };
    let result = Expression::parse(text.as_bytes()).and_then(|expression| {
        expression.evaluate(&expression.properties().iter().map(|name| value_of(name)).collect::<Vec<_>>())
    });
    result.map_or_else(|error| error.cause(), |value| show(&value))
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        assert_eq!(run(text), *expected, "{}", &text[..text.len().min(80)]);
    }
}

#[test]
fn operators_bind_as_in_c() {
    check(&[
        ("2 + 3 * 4", "14"),
        ("10-4-3", "3"),
        ("@n+1", "8.5"),
        ("2*3^2", "18"),
        ("2^3^2", "512"),
        ("2^-1", "0.5"),
        ("-@n % 2", "-1.5"),
        ("1 || 0 && 0", "1"),
        ("0 || 5", "1"),
        ("1 && ''", "0"),
        ("!0 + 1", "2"),
        ("1 < 2 == 2 >= 2", "1"),
        ("'10' < '9'", "1"),
        ("'10' < 9", "0"),
        ("@odd\\ name != \"Tide Pool\"", "0"),
        ("'it\\'s'", "it's"),
    ]);
}

#[test]
fn numbers_have_twelve_digits_unless_they_are_whole() {
    check(&[
        ("200/3", "66.6666666667"),
        ("0.1 + 0.2", "0.3"),
        ("1/3000000", "3.33333333333e-07"),
        ("1e20*1.5", "1.5e+20"),
        ("123456789*1000000", "123456789000000"),
        ("999999999999.9", "1e+12"),
        ("-1/0", "-inf"),
        ("0/0", "nan"),
        ("ceil(-0.5)", "0"),
    ]);
}

#[test]
fn a_missing_value_spreads_and_equals_only_null() {
    check(&[
        ("@no * 2", "missing"),
        ("upper(@no)", "missing"),
        ("floor(@no)", "missing"),
        ("@no < 1 || @no >= 1 || @no == 1", "0"),
        ("@no != 1 && @no == NULL", "1"),
        ("exists(@no) + 2 * exists(@n)", "2"),
        ("format('%s', @no)", "(null)"),
    ]);
}

#[test]
fn only_the_branch_that_is_taken_is_evaluated() {
    check(&[
        ("@s + 1", "SEARCH_EXPR Arithmetic needs numbers"),
        ("case(@n > 5, 'big', @s + 1)", "big"),
        ("1 + case(0, @s + 1, case(1, 2, 3)) * 2", "5"),
        ("0 && @s + 1", "0"),
        ("1 || @s + 1", "1"),
    ]);
}

#[test]
fn functions_on_text_count_bytes() {
    check(&[
        ("UPPER('straße é')", "STRASSE É"),
        ("lower(@s)", "tide pool"),
        ("strlen('é') + strlen(@n)", "5"),
        ("substr(@s, -4, 2)", "Po"),
        ("substr(@s, 5, -1)", "Pool"),
        ("substr(@s, 0, -2)", "Tide Poo"),
        ("substr(@s, -99, inf)", "Tide Pool"),
        ("substr(@s, 99, -99)", ""),
        ("startswith(@s, 'Tide')", "1"),
        ("contains('abababa', 'aba')", "3"),
        ("contains('aabaaab', 'aaab')", "1"),
        ("contains('ab', '')", "3"),
        ("format('%s is %s%%', @s, @n)", "Tide Pool is 7.5%"),
        ("format('%d', 1)", "SEARCH_EXPR format: only %s and %% are allowed"),
        ("split('a, b,,c ')", "[a|b|c]"),
        ("split('xa;bx-c', ';-', 'x')", "[a|b|c]"),
        ("to_number('2.5') * 2", "5"),
    ]);
}

#[test]
fn times_are_read_and_written_in_utc() {
    check(&[
        ("timefmt(@ts)", "2024-02-29T13:30:15Z"),
        (
            "timefmt(@ts, '%c|%A %B|%r|%j %U %W %u|%q%')",
            "Thu Feb 29 13:30:15 2024|Thursday February|01:30:15 PM|060 08 09 4|%q%",
        ),
        ("timefmt(1609459200, '%G-W%V %e')", "2020-W53  1"),
        ("timefmt(1735516800, '%G-W%V')", "2025-W01"),
        ("timefmt(-1)", "1969-12-31T23:59:59Z"),
        ("timefmt(1e300)", "null"),
        ("parsetime('2024-02-29T15:00:15+01:30', '%FT%T%z')", "1709213415"),
        ("parsetime('29 february 24, 1:30 pm', '%d %b %y, %I:%M %p')", "1709213400"),
        ("parsetime('2024-13-01', '%F')", "null"),
        (
            "format('%s %s %s %s', minute(@ts), hour(@ts), day(@ts), month(@ts))",
            "1709213400 1709211600 1709164800 1706745600",
        ),
        (
            "format('%s %s %s %s', monthofyear(@ts), dayofmonth(@ts), dayofweek(@ts), dayofyear(@ts))",
            "1 29 4 59",
        ),
    ]);
}

#[test]
fn the_calendar_agrees_with_counting_days() {
    let mut days = days_until(1599, 1, 1);
    for year in 1599..2402 {
        let february = 28 + i64::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
        for (month, len) in (1..).zip([31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]) {
            for day in [1, len] {
                let date = Date::at(((days + day - 1) * DAY) as f64).unwrap();
                assert_eq!((date.year, date.month, date.day), (year, month, day));
            }
            days += len;
        }
    }
    assert_eq!(days_until(1970, 1, 1), 0);
}

#[test]
fn a_place_is_one_text_or_two_numbers() {
    check(&[
        ("geodistance(0, 0, 1, 0)", "111226.3"),
        ("geodistance('10.01,50.00', 10, 50)", "714.95"),
        ("geodistance(10, 50, '10.01, 50')", "714.95"),
        ("geodistance('10,50', 'nowhere')", "nan"),
        ("geodistance('10,50', '10,50', 1)", "nan"),
    ]);
}

#[test]
fn faults_are_named() {
    check(&[
        ("@n +", "SEARCH_EXPR Syntax error at offset 4 near 'n'"),
        ("'open", "SEARCH_EXPR Syntax error at offset 5 near ''"),
        ("1 2", "SEARCH_EXPR Syntax error at offset 2 near '1'"),
        ("n", "SEARCH_EXPR Unknown symbol 'n'"),
        ("shout(1)", "SEARCH_EXPR Unknown function name 'shout'"),
        ("floor(1,2)", "SEARCH_EXPR Function 'floor' expects 1 arguments, but got 2"),
        ("case(1,2)", "SEARCH_EXPR Function 'case' expects 3 arguments, but got 2"),
        ("split()", "SEARCH_EXPR Function 'split' expects between 1 and 3 arguments, but got 0"),
    ]);
}

#[test]
fn length_nesting_and_text_are_limited() {
    let nested = |depth| format!("{}1{}", "(".repeat(depth), ")".repeat(depth));
    let too_deep = "SEARCH_LIMIT_OVER An expression may be nested 64 deep";
    check(&[
        (&nested(MAX_NESTING), "1"),
        (&nested(MAX_NESTING + 1), too_deep),
        (&"!".repeat(MAX_LEN), too_deep),
        (&"2^".repeat(MAX_LEN / 2), too_deep),
        (&format!("{}1", "1+".repeat(MAX_LEN / 2 - 1)), "32768"),
        (&format!("{}1", "1+".repeat(MAX_LEN / 2)), "SEARCH_LIMIT_OVER An expression may be 64 KB long"),
        ("contains(@large, format('%sb', substr(@large, 0, 500000)))", "0"),
        (&format!("{}0", "strlen(@large)+".repeat(9)), &TOO_MUCH_TEXT.cause()),
    ]);
}
