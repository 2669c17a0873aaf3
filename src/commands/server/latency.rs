//! Reading the latency monitor.

use std::fmt::Write;

use crate::server::latency::LatencyEvent;
use crate::server::prelude::*;
pub use crate::table::write_help as latency_help;
use crate::table::{self, COMMANDS};

/// The most samples in a graph, and the marks for their heights.
const GRAPH_WIDTH: usize = 80;
const GRAPH_MARKS: &[u8] = b"_.-=#";

fn event<'a>(s: &'a Server, name: &[u8]) -> Option<&'a LatencyEvent> {
    s.latency.events.iter().find(|event| event.name.as_bytes() == name)
}

pub fn latency_latest(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    out.array(s.latency.events.len());
    for event in &s.latency.events {
        out.array(4);
        out.text(event.name);
        event.samples.back().into_iter().flatten().for_each(|number| out.integer(*number));
        out.integer(event.longest);
    }
    Ok(())
}

pub fn latency_history(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let event = event(s, args[2]);
    out.array(event.map_or(0, |event| event.samples.len()));
    for sample in event.into_iter().flat_map(|event| &event.samples) {
        out.array(2);
        sample.iter().for_each(|number| out.integer(*number));
    }
    Ok(())
}

pub fn latency_reset(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let before = s.latency.events.len();
    s.latency.events.retain(|event| args.len() > 2 && !args[2..].iter().any(|name| is(name, event.name)));
    out.count(before - s.latency.events.len());
    Ok(())
}

pub fn latency_graph(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let missing = || Error::quoting("ERR No samples available for event '", args[2], "'");
    let LatencyEvent { name, samples, longest } = event(s, args[2]).ok_or_else(missing)?;
    let shown = samples.iter().skip(samples.len().saturating_sub(GRAPH_WIDTH)).map(|[_, duration]| *duration);
    let (high, low) = (shown.clone().max().unwrap_or(1), shown.clone().min().unwrap_or(1));
    let mut graph =
        format!("{name} - high {high} ms, low {low} ms (all time high {longest} ms)\n").into_bytes();
    graph.extend(
        shown.map(|it| GRAPH_MARKS[(it * (GRAPH_MARKS.len() as i64 - 1) / high) as usize]).chain(*b"\n"),
    );
    out.verbatim(&graph);
    Ok(())
}

pub fn latency_doctor(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    let mut report = match s.config.latency_monitor_threshold {
        0 => "The latency monitor is off. Set latency-monitor-threshold to turn it on.\n".into(),
        threshold => format!("Kinds of work that took {threshold} ms or more: {}.\n", s.latency.events.len()),
    };
    for LatencyEvent { name, samples, longest } in &s.latency.events {
        let mean = samples.iter().map(|[_, duration]| duration).sum::<i64>() / samples.len() as i64;
        _ = writeln!(
            report,
            "{name}: {} spikes, {mean} ms on average, {longest} ms at worst.",
            samples.len()
        );
    }
    out.verbatim(report.as_bytes());
    Ok(())
}

pub fn latency_histogram(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let mut wanted = vec![args.len() == 2; COMMANDS.len()];
    for command in args[2..].iter().filter_map(|name| table::find_by_full_name(name)) {
        command.subcommands.clone().chain([command.id]).for_each(|id| wanted[usize::from(id)] = true);
    }
    let all = COMMANDS.iter().zip(&s.stats.commands);
    let called = all.filter(|(command, stats)| stats.calls > 0 && wanted[usize::from(command.id)]);
    out.map(called.clone().count());
    for (command, stats) in called {
        let histogram = stats.histogram();
        out.field(command.name).map(2);
        out.field("calls").integer(stats.calls as i64);
        out.field("histogram_usec").map(histogram.len());
        histogram.as_flattened().iter().for_each(|number| out.integer(*number as i64));
    }
    Ok(())
}
