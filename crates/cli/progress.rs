//! Progress on stderr: a bar on a terminal, and plain log lines elsewhere.

use std::io::{IsTerminal, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use driftwell_inference::Progress;
use indicatif::{ProgressBar, ProgressStyle};
use log::{Level, LevelFilter, Log};

/// The least time between two lines on the same stage.
const LINE_INTERVAL: Duration = Duration::from_secs(5);
const BAR_STEPS: u64 = 1000;

pub struct Reporter {
    bar: Option<ProgressBar>,
    logger: env_logger::Logger,
    last_line: Mutex<Instant>,
}

impl Reporter {
    /// Makes itself the logger, so that lines never tear the bar. `DRIFTWELL_LOG` overrides the level.
    pub fn install(quiet: bool) -> &'static Self {
        let bar = (!quiet && std::io::stderr().is_terminal()).then(|| ProgressBar::new(BAR_STEPS));
        let start = Instant::now();
        let logger = env_logger::Builder::new()
            .filter_level(if quiet || bar.is_some() { LevelFilter::Warn } else { LevelFilter::Info })
            .parse_env("DRIFTWELL_LOG")
            .format(move |line, record| match record.level() {
                Level::Error => writeln!(line, "error: {}", record.args()),
                Level::Warn => writeln!(line, "note: {}", record.args()),
                _ => writeln!(line, "[{:7.2} s] {}", start.elapsed().as_secs_f64(), record.args()),
            })
            .build();
        log::set_max_level(logger.filter());
        let reporter = Box::leak(Box::new(Self { bar, logger, last_line: Mutex::new(start) }));
        log::set_logger(reporter).expect("no other logger is installed");
        reporter
    }

    pub fn clear(&self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("a valid template").progress_chars("=> ")
}

impl Progress for Reporter {
    fn stage(&self, name: &str) {
        let Some(bar) = &self.bar else { return log::info!("{name}") };
        bar.set_style(style("{spinner} {prefix:<10} {elapsed:>4}"));
        bar.set_prefix(name.to_string());
        bar.enable_steady_tick(Duration::from_millis(100));
    }

    fn advance(&self, share: f64, detail: &str) {
        if let Some(bar) = &self.bar {
            bar.set_style(style("{spinner} {prefix:<10} {elapsed:>4} [{bar:24}] {wide_msg}"));
            bar.set_position((share * BAR_STEPS as f64) as u64);
            bar.set_message(detail.to_string());
        } else if let Ok(mut last) = self.last_line.lock()
            && last.elapsed() > LINE_INTERVAL
        {
            *last = Instant::now();
            log::info!("{detail}");
        }
    }
}

impl Log for Reporter {
    fn enabled(&self, metadata: &log::Metadata<'_>) -> bool {
        self.logger.enabled(metadata)
    }

    fn log(&self, record: &log::Record<'_>) {
        match &self.bar {
            Some(bar) => bar.suspend(|| self.logger.log(record)),
            None => self.logger.log(record),
        }
    }

    fn flush(&self) {}
}
