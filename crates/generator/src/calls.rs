//! The tables of calls and of argument kinds.

use std::collections::HashMap;
use std::fs;

use crate::{capi, rows};

pub struct Call {
    pub chapter: String,
    /// With its prefix: `MPI_Send`.
    pub name: String,
    pub arguments: Vec<Argument>,
    /// The C type, for the few calls that return no error code.
    pub returns: Option<String>,
    pub options: Vec<String>,
    /// The call of the body up to the decoded arguments: `send(Mode::Ready, `.
    pub body: String,
}

/// One or more C parameters that the body sees as one value.
#[derive(Clone)]
pub struct Argument {
    pub parameters: Vec<Parameter>,
    /// The expression that the body is given, or nothing.
    pub decode: String,
    /// What runs after the body has succeeded, or nothing. `$v` is a value that the body returned.
    pub encode: String,
}

#[derive(Clone)]
pub struct Parameter {
    pub name: String,
    /// A C declaration, in which `a/b` means `a` in the ordinary form and `b` in the large-count form.
    declaration: String,
}

impl Parameter {
    pub fn declaration(&self, large: bool) -> String {
        let choose = |word| str::split_once(word, '/').map_or(word, |(a, b)| if large { b } else { a });
        self.declaration.split(' ').map(choose).collect::<Vec<_>>().join(" ")
    }

    pub fn is_pointer(&self) -> bool {
        self.declaration.contains(['*', '['])
    }

    pub fn c_type(&self, large: bool) -> String {
        self.declaration(large).trim_start_matches("const ").split(' ').next().unwrap_or_default().to_owned()
    }
}

impl Call {
    pub fn parameters(&self) -> impl Iterator<Item = &Parameter> {
        self.arguments.iter().flat_map(|argument| &argument.parameters)
    }

    /// The C names, each with whether it is the large-count form.
    pub fn forms(&self) -> impl Iterator<Item = (String, bool)> {
        let has_large = self.parameters().any(|parameter| parameter.declaration.contains('/'));
        [(self.name.clone(), false)].into_iter().chain(has_large.then(|| (format!("{}_c", self.name), true)))
    }

    pub fn has(&self, option: &str) -> bool {
        self.options.iter().any(|own| own == option)
    }
}

/// The columns of `kinds.txt`, by kind.
struct Kinds(HashMap<String, [String; 3]>);

impl Kinds {
    fn load() -> Self {
        let parse = |row: &String| {
            let mut columns = row.split('|').map(|column| column.trim().to_owned());
            let mut next = || columns.next().unwrap_or_default();
            (next(), [next(), next(), next()])
        };
        Self(rows(&capi("table/kinds.txt")).iter().map(parse).collect())
    }

    /// Reads `names: kind`, `names: kind(detail)`, or a kind that is also the name.
    fn argument(&self, text: &str) -> Result<Argument, String> {
        let (names, kind) = text.split_once(':').unwrap_or((text, text));
        let (kind, detail) = kind.trim().trim_end_matches(')').split_once('(').unwrap_or((kind.trim(), ""));
        let names: Vec<_> = names.split_whitespace().collect();
        let columns = self.0.get(kind).ok_or_else(|| format!("there is no kind {kind:?}"))?;
        let [declarations, decode, encode] = columns.each_ref().map(|column| {
            let fill = |text: String, (at, name): (usize, &&str)| text.replace(&format!("${}", at + 1), name);
            names.iter().enumerate().fold(column.replace("$d", detail), fill)
        });
        let declarations: Vec<_> = declarations.split_terminator(',').collect();
        if declarations.len() != names.len() {
            return Err(format!("the kind {kind} takes {} names", declarations.len()));
        }
        let parameter = |(name, text): (&str, &str)| Parameter { name: name.into(), declaration: text.trim().into() };
        Ok(Argument { parameters: names.into_iter().zip(declarations).map(parameter).collect(), decode, encode })
    }
}

pub fn load() -> Vec<Call> {
    let kinds = Kinds::load();
    let files = fs::read_dir(capi("table/calls")).expect("the table of calls is in the source tree");
    let mut files: Vec<_> = files.flatten().map(|file| file.path()).collect();
    files.sort();
    let mut calls = Vec::new();
    for file in files.iter().filter(|file| file.extension().is_some_and(|extension| extension == "txt")) {
        let chapter = file.file_stem().unwrap_or_default().to_string_lossy();
        for row in rows(file) {
            calls.extend(parse(&kinds, &chapter, &row).unwrap_or_else(|why| panic!("{chapter}.txt: {why} in {row}")));
        }
    }
    calls
}

fn parse(kinds: &Kinds, chapter: &str, row: &str) -> Result<Vec<Call>, String> {
    let (signature, body) = row.split_once(" = ").map_or((row, None), |(left, right)| (left, Some(right.trim())));
    let (name, rest) = signature.split_once('(').ok_or("no argument list")?;
    let (arguments, rest) = rest.rsplit_once(')').ok_or("an unclosed argument list")?;
    let (options, returns) = rest.split_once("->").map_or((rest, None), |(left, right)| (left, Some(right.trim())));
    let arguments: Vec<_> =
        arguments.split_terminator(',').map(|text| kinds.argument(text)).collect::<Result<_, _>>()?;
    let options: Vec<_> = options.split_whitespace().map(str::to_owned).collect();
    let lower = name.to_lowercase();
    let body = body.unwrap_or(&lower);
    let body = body.strip_suffix(')').map_or_else(|| format!("{body}("), |open| format!("{open}, "));
    let prefix = if options.iter().any(|option| option == "extension") { "MPIX" } else { "MPI" };
    let call = |name: &str, form: Option<Argument>| Call {
        chapter: chapter.into(),
        name: format!("{prefix}_{name}"),
        arguments: arguments.iter().cloned().chain(form).collect(),
        returns: returns.map(str::to_owned),
        options: options.clone(),
        body: body.clone(),
    };
    if !options.iter().any(|option| option == "collective") {
        return Ok(vec![call(name, None)]);
    }
    Ok(vec![
        call(name, Some(kinds.argument(": blocking")?)),
        call(&format!("I{lower}"), Some(kinds.argument("request: nonblocking")?)),
        call(&format!("{name}_init"), Some(kinds.argument("info request: persistent")?)),
    ])
}
