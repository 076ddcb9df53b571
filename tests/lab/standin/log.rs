//! Log lines in the forms that the real programs use, since `doctor` reads them.

use std::fmt::Display;
use std::time::SystemTime;

#[expect(clippy::print_stderr, reason = "this is the pod's log")]
pub fn plain(line: impl Display) {
    eprintln!("{line}");
}

/// The toolkit's form.
pub fn logrus(level: &str, message: impl Display) {
    let time = humantime::format_rfc3339_seconds(SystemTime::now());
    plain(format!(
        "time=\"{time}\" level={level} msg={:?}",
        message.to_string()
    ));
}

/// The device plugin's form. `source` is the file and line of the real message.
pub fn klog(source: &str, message: impl Display) {
    let time = humantime::format_rfc3339_micros(SystemTime::now()).to_string();
    plain(format!(
        "I{}{} {}       1 {source}] {message}",
        &time[5..7],
        &time[8..10],
        &time[11..26]
    ));
}
