//! The first line of a C test: `// name: value; name: value`.

pub fn fields(source: &str) -> impl Iterator<Item = (&str, &str)> {
    let line = source.lines().next().and_then(|line| line.strip_prefix("//")).unwrap_or_default();
    line.split(';').filter_map(|field| field.split_once(':')).map(|(name, value)| (name.trim(), value.trim()))
}

pub fn field<'a>(source: &'a str, wanted: &str) -> Option<&'a str> {
    fields(source).find_map(|(name, value)| (name == wanted).then_some(value))
}
