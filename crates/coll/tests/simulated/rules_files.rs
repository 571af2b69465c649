//! The three formats of rules files.

use muster_coll::select::file::parse;
use muster_coll::select::{Medium, Shape};

const OWN: &str = "muster-rules 1
alltoall 0-63 0-512 any bruck radix=2   # small blocks
alltoall any any any windowed peers=6
";
const CLASSIC: &str = "rule-file-version-2
1      # collectives
3 2    # alltoall, for two sizes
8 2
0 3 0 0
4097 4 0 0 6
64 1
0 4 0 0 6
";
const JSON: &str = r#"{"rule_file_version": 3, "module": "tuned", "collectives": {"alltoall": [
  {"comm_size_min": 1, "comm_size_max": 63, "rules": [
    {"msg_size_min": 0, "msg_size_max": 4096, "alg": "modified_bruck"},
    {"msg_size_min": 4097, "msg_size_max": "inf", "alg": 4, "reqs": 6},
  ]},
  {"comm_size_min": 2, "comm_size_max": "inf", "rules": [{"alg": "linear_sync", "reqs": 6}]}
]}}"#;

/// The algorithm and knobs, as a line of Muster's format has them.
fn choice(text: &str, ranks: u32, bytes: usize) -> String {
    let shape = Shape { ranks, bytes, medium: Medium::Shared, commutative: true };
    parse(text).unwrap().iter().find(|rule| rule.fits(shape)).unwrap().choice()
}

#[test]
fn the_formats_agree_however_they_are_saved() {
    for clean in [OWN, CLASSIC, JSON] {
        let saved = [clean.to_owned(), format!("\u{feff}\n{}", clean.replace('\n', " \r\n\r\n").replace(' ', "\t"))];
        for text in saved {
            assert_eq!(choice(&text, 8, 512), "bruck radix=2");
            assert_eq!(choice(&text, 2, 8), "bruck radix=2");
            assert_eq!(choice(&text, 8, 513), "windowed peers=6");
            assert_eq!(choice(&text, 64, 8), "windowed peers=6");
        }
    }
    assert_eq!(choice(&OWN.to_uppercase().replace('=', " = "), 8, 8), "bruck radix=2");
    // A gap in the block that fits is left to the built-in rules, not to the next block.
    assert_eq!(choice(&JSON.replace("4097", "9000"), 8, 513), "auto");
}

#[test]
fn a_fault_names_its_line_and_cause() {
    let faults = [
        (OWN, "rules 1", "rules 2", 1, "must start with"),
        (OWN, "bruck", "brook", 2, "only linear, windowed"),
        (OWN, "radix=2", "radix=1", 2, "must be a whole number from 2"),
        (OWN, "peers", "radix", 3, "no knob \"radix\""),
        (OWN, "0-512", "512-0", 2, "no range"),
        (OWN, "any bruck", "bruck", 2, "the medium is"),
        (CLASSIC, "0 3 0 0", "0 9 0 0", 5, "3 modified_bruck"),
        (CLASSIC, "0 3 0 0", "1 3 0 0", 5, "start at 0"),
        (CLASSIC, "64 1", "64 2", 8, "the file ends before"),
        (CLASSIC, "3 2 ", "3 1 ", 7, "follows the last rule"),
        (CLASSIC, "3 2 ", "5 2 ", 3, "no algorithms"),
        (JSON, "\"alg\": 4", "\"alg\": \"ring\"", 4, "4 linear_sync"),
        (JSON, "4096", "-1", 3, "no whole number"),
        (JSON, "\"reqs\": 6}]", "\"req\": 6}]", 6, "not one of alg, "),
    ];
    for (text, right, wrong, line, cause) in faults {
        let fault = parse(&text.replace(right, wrong)).unwrap_err();
        assert!(fault.0 == line && fault.1.contains(cause), "{wrong}: {fault:?}");
    }
}
