//! Progress bars on a terminal, and plain lines anywhere else.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::text::{redact, size};

const SECONDS_BETWEEN_LINES: u64 = 10;

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

pub(super) fn above_bars(print: impl FnOnce()) {
    BARS.suspend(print);
}

fn bar(template: &str, label: &str, bytes: u64) -> ProgressBar {
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::with_draw_target(Some(bytes), ProgressDrawTarget::hidden());
    bar.with_style(style.progress_chars("=> "))
        .with_message(redact::secrets(label))
}

/// A whole job. Its bars go when it is dropped.
pub struct Progress(Arc<Total>);

struct Total {
    bar: ProgressBar,
    last_line: AtomicU64,
}

impl Progress {
    pub fn new(bytes: u64) -> Self {
        let bar = bar(
            "  {msg:30!} [{wide_bar}] {percent:>3}% {binary_bytes_per_sec:>13} {eta:>3}",
            "total",
            bytes,
        );
        Self(Arc::new(Total {
            bar: BARS.add(bar),
            last_line: AtomicU64::new(0),
        }))
    }

    /// One part of the job. Its bar shows only while it moves.
    pub fn row(&self, label: &str, bytes: u64) -> Row {
        let bar = bar(
            "  {msg:30!} [{wide_bar}] {percent:>3}% {binary_total_bytes:>13}    ",
            label,
            bytes,
        );
        Row {
            bar,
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
        let total = &self.total.bar;
        total.inc(bytes - before);
        self.bar.inc(bytes - before);
        if Some(bytes) >= self.bar.length() {
            self.bar.finish_and_clear();
        } else if before == 0 {
            BARS.insert_before(total, self.bar.clone());
        }
        let period = total.elapsed().as_secs() / SECONDS_BETWEEN_LINES;
        if BARS.is_hidden() && self.total.last_line.fetch_max(period, Relaxed) < period {
            let (done, all) = (
                size(total.position()),
                size(total.length().unwrap_or_default()),
            );
            super::detail(format!(
                "{done} of {all}, {}/s",
                size(total.per_sec() as u64)
            ));
        }
    }
}
