//! Slurm's lists of names, such as `rack[1-2]-n[01-18,20],login`.

const MOST_NAMES: usize = 1 << 20;
const LONGEST_NAME: usize = 255;

/// The names in a list, or what is wrong with it.
pub fn expand(list: &str) -> Result<Vec<String>, String> {
    let mut names = Vec::new();
    let mut in_brackets = false;
    let items = list.split(|c| {
        in_brackets = c == '[' || (in_brackets && c != ']');
        c == ',' && !in_brackets
    });
    for mut rest in items.map(str::trim).filter(|item| !item.is_empty()) {
        let mut stems = vec![String::new()];
        while !rest.is_empty() {
            let (text, ranges);
            (text, ranges, rest) = match rest.split_once('[') {
                Some((text, tail)) => {
                    let (ranges, tail) = tail.split_once(']').ok_or("a [ is never closed")?;
                    (text, numbers(ranges)?, tail)
                }
                None => (rest, vec![String::new()], ""),
            };
            if text.contains(']') {
                return Err("a ] was never opened".to_owned());
            }
            if names.len() + stems.len() * ranges.len() > MOST_NAMES || stems[0].len() + text.len() > LONGEST_NAME {
                return Err(too_large());
            }
            stems = stems
                .iter()
                .flat_map(|stem| ranges.iter().map(move |number| format!("{stem}{text}{number}")))
                .collect();
        }
        names.append(&mut stems);
    }
    Ok(names)
}

/// The same for a list in which a name may be followed by its number of slots, as in `n[1-4]:8`.
pub fn expand_with_slots(list: &str) -> Result<Vec<(String, u32)>, String> {
    let host = |item: String| {
        let (name, slots) = item.split_once(':').unwrap_or((&item, "1"));
        let slots = slots.parse::<u16>().map_err(|_| format!("{slots:?} is not a number of slots"))?;
        Ok((name.to_owned(), slots.into()))
    };
    expand(list)?.into_iter().map(host).collect()
}

fn numbers(ranges: &str) -> Result<Vec<String>, String> {
    let mut numbers = Vec::new();
    for range in ranges.split(',') {
        let (low, high) = range.split_once('-').unwrap_or((range, range));
        let width = low.trim().len();
        match (low.trim().parse::<u64>(), high.trim().parse::<u64>()) {
            (Ok(low), Ok(high)) if low <= high => {
                if high - low >= (MOST_NAMES - numbers.len()) as u64 || width > 20 {
                    return Err(too_large());
                }
                numbers.extend((low..=high).map(|number| format!("{number:0width$}")));
            }
            _ => return Err(format!("{range:?} is not a number or a rising range of numbers")),
        }
    }
    Ok(numbers)
}

fn too_large() -> String {
    format!("a list may have {MOST_NAMES} names at most, of up to {LONGEST_NAME} letters")
}

/// A list that expands to `names`, in their order.
pub fn compress<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let split = |name: &'a str| name.split_at(name.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    let names: Vec<_> = names.into_iter().map(split).collect();
    let value = |digits: &str| digits.parse::<u32>().ok().map(u64::from);
    let items = names.chunk_by(|a, b| a.0 == b.0 && value(a.1).and(value(b.1)).is_some()).map(|item| {
        if let [(stem, digits)] = item {
            return format!("{stem}{digits}");
        }
        let follows = |a: &str, b| value(a).is_some_and(|n| format!("{:01$}", n + 1, a.len()) == b);
        let ranges = item.chunk_by(|a, b| follows(a.1, b.1)).map(|run| match run {
            [first, .., last] => format!("{}-{}", first.1, last.1),
            _ => run[0].1.to_owned(),
        });
        format!("{}[{}]", item[0].0, ranges.collect::<Vec<_>>().join(","))
    });
    items.collect::<Vec<_>>().join(",")
}
