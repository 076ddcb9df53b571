//! Shows progress as bars on a terminal, and as plain lines anywhere else.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::messages::t;
use crate::text::{redact, size};

const SECONDS_BETWEEN_LINES: u64 = 10;
const TOTAL_TEMPLATE: &str =
    "  {msg:30!} [{wide_bar}] {percent:>3}% {binary_bytes_per_sec:>13} {eta:>3}";
const ROW_TEMPLATE: &str = "  {msg:30!} [{wide_bar}] {percent:>3}% {binary_total_bytes:>13}    ";

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Hides the bars while `print` runs, so that its lines end up above them.
pub(super) fn above_bars(print: impl FnOnce()) {
    BARS.suspend(print);
}

fn hidden_bar(template: &str, label: &str, bytes: u64) -> ProgressBar {
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::with_draw_target(Some(bytes), ProgressDrawTarget::hidden())
        .with_style(style.progress_chars("=> "))
        .with_message(redact::secrets(label))
}

/// This shows the progress of a whole job. Its bars go when it is dropped.
pub struct Progress(Arc<Total>);

impl Progress {
    /// Starts to show a job of this many bytes.
    pub fn new(bytes: u64) -> Self {
        let bar = hidden_bar(TOTAL_TEMPLATE, &t!(ui_progress_total), bytes);
        Self(Arc::new(Total {
            bar: BARS.add(bar),
            last_period: AtomicU64::new(0),
        }))
    }

    /// Adds one part of the job. Its bar shows only while it moves.
    pub fn row(&self, label: &str, bytes: u64) -> Row {
        Row {
            bar: hidden_bar(ROW_TEMPLATE, label, bytes),
            total: self.0.clone(),
            position: Arc::default(),
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.bar.finish_and_clear();
    }
}

struct Total {
    bar: ProgressBar,
    /// The last period of `SECONDS_BETWEEN_LINES` in which a plain line was printed.
    last_period: AtomicU64,
}

impl Total {
    fn print_line_if_due(&self) {
        let period = self.bar.elapsed().as_secs() / SECONDS_BETWEEN_LINES;
        let last_period = self.last_period.fetch_max(period, Relaxed);
        if last_period < period {
            super::detail(t!(
                ui_progress_line,
                done = size(self.bar.position()),
                total = size(self.bar.length().unwrap_or_default()),
                rate = size(self.bar.per_sec() as u64)
            ));
        }
    }
}

/// A row shows the progress of one part of a job.
#[derive(Clone)]
pub struct Row {
    bar: ProgressBar,
    total: Arc<Total>,
    position: Arc<AtomicU64>,
}

impl Row {
    /// Reports that `bytes` are done. A retry never moves the bar backwards.
    pub fn reach(&self, bytes: u64) {
        let before = self.position.fetch_max(bytes, Relaxed);
        if bytes <= before {
            return;
        }
        self.total.bar.inc(bytes - before);
        self.bar.inc(bytes - before);
        if bytes >= self.bar.length().unwrap_or_default() {
            self.bar.finish_and_clear();
        } else if before == 0 {
            BARS.insert_before(&self.total.bar, self.bar.clone());
        }
        if BARS.is_hidden() {
            self.total.print_line_if_due();
        }
    }
}
