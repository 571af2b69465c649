//! What a setting means: one of our parameters, one of Open MPI's that job scripts carry, or a slip.

use super::{Entry, Source, all, find, tuned};
use crate::{Result, error};

#[derive(Default)]
pub struct Meaning {
    /// Checked. All but the first are only implied, and give way to any setting of their own.
    pub values: Vec<(&'static Entry, String)>,
    pub warning: Option<String>,
}

#[derive(Clone, Copy)]
enum Alias {
    /// Our parameter of that name.
    Is(&'static str),
    /// If true, our parameter with that value.
    IfTrue(&'static str, &'static str),
    /// Every value asks for what Muster does anyway, or concerns only hosts and cards that a job on one host lacks.
    Harmless,
    /// Harmless with one of these values, or with a list of things to leave out; otherwise the advice applies.
    HarmlessIf(&'static [&'static str], &'static str),
    /// With advice.
    NoEffect(&'static str),
}

use Alias::*;

const FALSE: &[&str] = &["0", "false", "no", "off"];
const TRUE: &[&str] = &["1", "true", "yes", "on"];
const USE_BTL: &str = "btl chooses the transports";
const USE_RULES: &str = "use coll_rules_file, or a coll_*_algorithm parameter and its knobs";
const BUILT_IN: &str = "Muster has one implementation of that, built in";

/// A name may have one `*`. The first row that matches applies.
#[rustfmt::skip]
const ALIASES: &[(&[&str], Alias)] = &[
    (&["btl_sm_eager_limit", "btl_vader_eager_limit", "btl_tcp_eager_limit"], Is("eager_limit")),
    (&["hwloc_base_binding_policy", "hwloc_default_binding_policy", "bindto"], Is("bind_to")),
    (&["coll_tuned_dynamic_rules_filename"], Is("coll_rules_file")),
    (&["io_ompio_num_aggregators"], Is("io_aggregators")),
    (&["io_ompio_bytes_per_agg", "io_ompio_cycle_buffer_size"], Is("io_buffer")),
    (&["mpi_yield_when_idle"], IfTrue("wait_spin", "0")),
    (&["coll_tuned_use_dynamic_rules", "coll_tuned_priority", "mpi_warn_on_fork", "mpi_param_check"], Harmless),
    (&["opal_warn_on_missing_libcuda", "btl_base_warn_component_unused", "mca_base_component_show_load_errors"], Harmless),
    (&["orte_base_help_aggregate", "opal_base_help_aggregate", "*_tmpdir_base", "mpi_leave_pinned"], Harmless),
    (&["btl_openib_*", "plm_rsh_*", "plm_ssh_*", "orte_rsh_agent", "oob_tcp_*", "*_if_include", "*_if_exclude"], Harmless),
    (&["if_include", "if_exclude", "plm", "oob", "ras", "routed", "gds", "psec", "ptl", "ess", "shmem"], Harmless),
    (&["*_backing_directory", "*_allow_run_as_root", "*_keep_fqdn_hostnames"], Harmless),
    (&["rmaps_base_oversubscribe"], HarmlessIf(TRUE, "Muster always allows more ranks than cores")),
    (&["mapby", "rmaps_default_mapping_policy", "rmaps_base_mapping_policy"],
        HarmlessIf(&["", "slot", "core", "node", "switch", "oversubscribe"], "ranks get cores in order; bind_to says how many")),
    (&["pml"], HarmlessIf(&["ob1"], USE_BTL)),
    (&["mtl"], HarmlessIf(&[], USE_BTL)),
    (&["osc"], HarmlessIf(&["sm", "rdma", "pt2pt"], "rma_direct chooses how windows are reached")),
    (&["coll"], HarmlessIf(&["basic", "tuned", "libnbc", "self", "inter", "sm"], USE_RULES)),
    (&["io", "fs", "fbtl", "fcoll", "sharedfp"], HarmlessIf(&["ompio", "ufs", "posix"], BUILT_IN)),
    (&["smsc", "btl_vader_single_copy_mechanism", "btl_sm_single_copy_mechanism"],
        HarmlessIf(&["none"], "Muster copies through shared memory, which needs no permission")),
    (&["coll_hcoll_enable", "coll_ucc_enable"], HarmlessIf(FALSE, USE_RULES)),
    (&["opal_cuda_support", "mpi_cuda_support", "accelerator"], HarmlessIf(&["0", "false", "null"], "Muster has no GPU support")),
    (&["*_verbose"], HarmlessIf(FALSE, "`muster info` and `muster explain` show what Muster chooses")),
    (&["coll_tuned_*_msg", "coll_tuned_*_min_procs", "coll_tuned_*_segmentsize", "coll_tuned_*_fanout"], NoEffect(USE_RULES)),
    (&["coll_tuned_*_max_requests", "coll_tuned_*_radix", "coll_han_*", "coll_hcoll_*", "coll_ucc_*"], NoEffect(USE_RULES)),
    (&["io_ompio_*", "io_romio*", "fcoll_*", "fs_*"], NoEffect("use io_aggregators, io_buffer or io_small_piece")),
    (&["pml_*", "mtl_*", "osc_*", "btl_vader_*", "btl_sm_*", "btl_tcp_*", "btl_ofi_*"], NoEffect("`muster info` lists ours")),
];

/// Transports of Open MPI that scripts name beside those that we have.
const FOREIGN_TRANSPORTS: [&str; 7] = ["openib", "ofi", "uct", "ugni", "usnic", "smcuda", "portals4"];

fn matches(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => pattern == name,
    }
}

pub fn of(name: &str, value: &str, source: &Source) -> Result<Meaning> {
    if let Some(entry) = find(name) {
        return ours(entry, value, source);
    }
    if let Some(values) = tuned::translate(name, value) {
        let values = values.map_err(|cause| error!(Arg, "{cause} (from {source})"))?;
        values.iter().try_for_each(|(entry, text)| entry.check(text, source).map(drop))?;
        return Ok(Meaning { values, warning: None });
    }
    let alias = ALIASES.iter().find(|(patterns, _)| patterns.iter().any(|pattern| matches(pattern, name)));
    let named = |target| find(target).expect("aliases name our parameters");
    let is_one_of = |words: &[&str]| {
        value.split([',', ':']).all(|word| words.iter().any(|it| it.eq_ignore_ascii_case(word.trim())))
    };
    let advice = match alias.map(|&(_, alias)| alias) {
        Some(Is(target)) => return ours(named(target), value, source),
        Some(IfTrue(target, value)) if is_one_of(TRUE) => return ours(named(target), value, source),
        Some(IfTrue(..)) if !is_one_of(FALSE) => {
            return Err(error!(Arg, "{name} is {value:?} (from {source}), but must be true or false"));
        }
        Some(IfTrue(..) | Harmless) => None,
        Some(HarmlessIf(words, advice)) => (!value.starts_with('^') && !is_one_of(words)).then(|| advice.to_owned()),
        Some(NoEffect(advice)) => Some(advice.to_owned()),
        None => Some(format!("there is no such parameter, and the nearest name is {}", nearest(name))),
    };
    let warning = advice.map(|advice| format!("{name} = {value} (from {source}) has no effect: {advice}"));
    Ok(Meaning { values: Vec::new(), warning })
}

fn ours(entry: &'static Entry, value: &str, source: &Source) -> Result<Meaning> {
    let (mut value, mut warning) = (value.to_owned(), None);
    if entry.name == super::launch::BIND_TO.entry.name {
        // Open MPI's qualifiers allow what we always do.
        value = value.replace(":overload-allowed", "").replace(":if-supported", "");
    } else if entry.name == super::stream::TRANSPORTS.entry.name && !value.starts_with('^') {
        let is_foreign = |word: &&str| FOREIGN_TRANSPORTS.iter().any(|it| it.eq_ignore_ascii_case(word.trim()));
        let (foreign, own): (Vec<_>, Vec<_>) = value.split(',').partition(is_foreign);
        let (foreign, own) = (foreign.join(","), own.join(","));
        if !foreign.is_empty() && entry.kind.parse(&own).is_some() {
            warning = Some(format!("btl (from {source}) names {foreign}, which Muster lacks, so the job uses {own}"));
            value = own;
        } else if value.eq_ignore_ascii_case("self") {
            return Ok(Meaning::default());
        }
    }
    entry.check(&value, source)?;
    Ok(Meaning { values: vec![(entry, value)], warning })
}

fn nearest(name: &str) -> String {
    let aliases = ALIASES.iter().flat_map(|(names, _)| *names).copied().filter(|name| !name.contains('*'));
    let algorithms = tuned::COLLECTIVES.iter().map(|collective| format!("coll_tuned_{}_algorithm", collective.name));
    let names = all().map(|entry| entry.name).chain(aliases).map(str::to_owned).chain(algorithms);
    // No name is this long, and the distance takes quadratic time.
    let name = &name[..name.floor_char_boundary(80)];
    names.min_by_key(|known| strsim::osa_distance(name, known)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn aliases_name_our_parameters_and_hide_none() {
        for (patterns, alias) in ALIASES {
            assert!(patterns.iter().all(|pattern| all().all(|entry| !matches(pattern, entry.name))), "{patterns:?}");
            if let Is(target) | IfTrue(target, _) = alias {
                assert!(find(target).is_some(), "{target}");
            }
        }
    }
}
