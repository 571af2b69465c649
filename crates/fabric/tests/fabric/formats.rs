//! Reading and writing maps and tables, and what is made of a map.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use fastrand::Rng;
use muster_fabric::{End, Engine, Fabric, Hierarchy, Map, Rate, check, diff, file, hostlist, route};

use crate::fabrics::{Folder, Plan, assert_fails, assert_has, printed};

const TOPOLOGY: &str = r#"# made up
switchguid=0x20(20)
Switch	8 "S-0000000000000020"		# "leaf #1" base port 0 lid 4 lmc 0
[1]	"H-0000000000000010"[1](11) 		# "ant HCA-1" lid 8 4xQDR
[2]	"H-0000000000000012"[1](13) 		# "bee HCA-1" lid 2 4xEDR

caguid=0x10
Ca	1 "H-0000000000000010"		# "ant HCA-1"
[1](11) 	"S-0000000000000020"[1]		# lid 8 lmc 1 "leaf #1" lid 4 4xQDR

caguid=0x12
Ca	1 "H-0000000000000012"		# "bee HCA-1"
[1](13) 	"S-0000000000000020"[2]		# lid 2 lmc 0 "leaf #1" lid 4 4xEDR
"#;

const PORT_LIST: &str = "DR path slid 0; dlid 0; 0,1 -> new Switch {0000000000000020} portnum 0 lid 0-0 \"\"
SW     4  3 0x0000000000000020 4x SDR                                    'leaf #1'
SW     4  2 0x0000000000000020 4x EDR - CA     2  1 0x0000000000000013 ( 'leaf #1' - 'bee HCA-1' )
SW     4  1 0x0000000000000020 4x QDR - CA     8  1 0x0000000000000011 ( 'leaf #1' - 'ant HCA-1' )
CA     8  1 0x0000000000000011 4x QDR - SW     4  1 0x0000000000000020 ( 'ant HCA-1' - 'leaf #1' )
CA     2  1 0x0000000000000013 4x EDR - SW     4  2 0x0000000000000020 ( 'bee HCA-1' - 'leaf #1' )
";

const SLURM: &str = "SwitchName=s0 Nodes=n[08-10],login
SwitchName=s1 Nodes=n[1-2]
SwitchName=s2 Nodes=m[1-2]
SwitchName=pod Switches=s[0,2]
SwitchName=top Switches=pod,s1
";

fn map(text: &str) -> Map {
    Map::parse("map", text).unwrap()
}

fn fabric(text: &str) -> Fabric {
    map(text).into_fabric().unwrap()
}

fn ibnetdiscover(fabric: &Fabric) -> String {
    printed(|out| fabric.write_ibnetdiscover(out))
}

fn topology_conf(map: Map) -> String {
    printed(|out| map.into_hierarchy().unwrap().write_topology_conf(out)).split_once('\n').unwrap().1.to_owned()
}

#[test]
fn both_forms_of_ibnetdiscover_give_one_fabric() {
    assert!(diff(&map(TOPOLOGY), &map(PORT_LIST)).unwrap().is_empty());
    for fabric in [TOPOLOGY, PORT_LIST].map(fabric) {
        let node = fabric.nodes.iter().position(|node| node.host_name() == Some("ant")).unwrap();
        let port = fabric.port(End { node, port: 1 });
        assert_eq!(
            (port.guid, port.lid, port.rate, &*fabric.nodes[0].description),
            (0x11, 8, Rate::parse("4xQDR"), "leaf #1")
        );
    }
}

#[test]
fn what_is_written_reads_back() {
    let random = &mut Rng::with_seed(1);
    for fabric in (0..30).map(|_| Plan::random(random).shuffled(random)).chain([TOPOLOGY, PORT_LIST, SLURM].map(fabric))
    {
        let text = ibnetdiscover(&fabric);
        assert_eq!(ibnetdiscover(&self::fabric(&text)), text);
        assert!(diff(&Map::Cables(fabric), &map(&text)).unwrap().is_empty());
    }
    assert_eq!(topology_conf(map(SLURM)), SLURM);
}

#[test]
fn a_file_may_be_saved_or_typed_in_other_ways() {
    for text in [TOPOLOGY, PORT_LIST, SLURM] {
        let clean = ibnetdiscover(&fabric(text));
        for variant in [
            format!("\u{feff}{}", text.replace('\n', " \r\n\r\n  ")),
            text.replace('\t', "  "),
            text.trim_end().replace('\n', "\r"),
        ] {
            assert_eq!(ibnetdiscover(&fabric(&variant)), clean);
        }
    }
    let typed = SLURM
        .replace("SwitchName=", "switchname = ")
        .replace(" Nodes=", " LinkSpeed=9 \\\n\tNODES=")
        .replace(",l", ", l");
    assert_eq!(topology_conf(map(&typed)), SLURM);
}

#[test]
fn the_maps_of_two_subnets_may_be_joined() {
    let rail = |port: u8| {
        let card = format!("Ca 2 \"H-0000000000000010\" # \"ant HCA-1\"\n[{port}] \"rail{port}\"[1]\n");
        format!("Switch 4 \"rail{port}\"\n[1] \"H-0000000000000010\"[{port}]\n{card}")
    };
    assert_eq!(route(&fabric(&(rail(1) + &rail(2))), Engine::Balanced, 1).unwrap().subnets(), 2);
    assert_fails(Map::parse("map", &(rail(1) + &rail(1))), "map:5: duplicate GUID");
}

#[test]
fn bad_maps_are_refused_with_their_line() {
    let without = |text: &str, line: usize| {
        text.lines().enumerate().filter(|it| it.0 + 1 != line).map(|it| format!("{}\n", it.1)).collect()
    };
    let split = format!("{TOPOLOGY}Switch 2 \"far\"\n[1] \"cat\"[1]\nHca 1 \"cat\"\n[1] \"far\"[1]\n");
    for (text, message) in [
        (without(TOPOLOGY, 4), "map:8: one-ended cable"),
        (without(PORT_LIST, 5), "map:4: one-ended cable"),
        (TOPOLOGY.replace("20\"[2]", "20\"[1]"), "map:5: one-ended cable"),
        (TOPOLOGY.replace("caguid=0x12", "caguid=0x10"), "map:12: duplicate GUID"),
        (TOPOLOGY.replace("(13)", "(11)"), "map:12: duplicate GUID"),
        (TOPOLOGY.replace("0012\"", "0010\""), "map:12: duplicate GUID"),
        (PORT_LIST.replace("0013", "0011"), "map:4: duplicate GUID"),
        (TOPOLOGY.replace("[2]\t\"H", "[9]\t\"H"), "map:5: there is no port 9"),
        (split, "map:16: the fabric is split"),
        (without(SLURM, 5), "map:2: the fabric is split"),
        (without(SLURM, 3), "map:3: no line defines the switch s2"),
        (SLURM.replace("s[0,2]", "s[0,2],top"), "form a cycle"),
        (SLURM.replace("=s1 ", "=s0 "), "map:2: the switch s0 is on line 1 too"),
        (SLURM.replace("[1-2]", "[1-99999999999]"), "map:2: in Nodes, a list may have"),
        (SLURM.replace("[1-2]", "[1-300]"), "map:2: a switch may have 254 ports"),
        ("muster-map 2\nend\n".to_owned(), "map:1: this is version 2"),
        (String::new(), "holds no map"),
    ] {
        assert_fails(Map::parse("map", &text).and_then(|map| map.into_fabric()?.ensure_connected()), message);
    }
}

#[test]
fn a_map_that_is_cut_off_is_refused_unless_every_cable_is_there() {
    let sample = include_str!("../../src/mapper/sample.map");
    for whole in [TOPOLOGY, PORT_LIST, sample] {
        let cables = fabric(whole).cables().count();
        for length in 0..whole.len() {
            let read = Map::parse("map", &whole[..length]).and_then(Map::into_fabric);
            assert!(read.ok().is_none_or(|fabric| fabric.cables().count() == cables), "{}", &whole[..length]);
        }
    }
}

#[test]
fn tables_keep_the_lids_of_the_map() {
    let (fabric, folder) = (fabric(TOPOLOGY), Folder::new());
    let routes = route(&fabric, Engine::Balanced, 1).unwrap();
    let tables = printed(|out| routes.write_tables(out));
    assert_eq!(
        tables,
        "Unicast lids [0x0-0x9] of switch Lid 4 guid 0x0000000000000020 :\n\
         0x0002 002 # portguid 0x0000000000000013\n0x0004 000 # portguid 0x0000000000000020\n\
         0x0008 001 # portguid 0x0000000000000011\n0x0009 001 # portguid 0x0000000000000011\n4 lids dumped\n"
    );
    assert_has(&printed(|out| routes.write_guid2lid(0, out)), "\n\n0x0000000000000011 0x0008 0x0009\n\n");

    let judge = |text: &str| check(&fabric, &folder.write("tables", text));
    let by_lid: String = tables.lines().map(|line| format!("{}\r\n", line.split('#').next().unwrap())).collect();
    assert!(judge(&by_lid).unwrap().passed());
    assert_has(&judge(&tables.replace("0x0002 002", "0x0002 001")).unwrap().to_string(), "delivers to \"ant HCA-1\"");
    assert_fails(judge(&format!("{tables}{}", &tables[..106])), "tables:8: the file is cut off");
    assert_fails(judge(&tables.replace("guid 0x0000000000000020 ", "guid 0x21 ")), "none of these switches");
    assert_fails(judge(TOPOLOGY), "not forwarding tables");
}

#[test]
fn a_diff_names_each_change_once() {
    let mut old = Plan::two_level_tree(2, 2, 2).fabric();
    let (end, ends) = (|node, port| End { node, port }, Vec::from_iter(old.ends()));
    ends.iter().for_each(|cable| old.port_mut(cable.0).rate = Rate::parse("4xHDR"));
    let mut new = old.clone();
    for cut in [end(0, 1), end(0, 2), end(0, 3), end(1, 3)] {
        let far = new.port_mut(cut).peer.take().unwrap();
        new.port_mut(far).peer = None;
    }
    new.connect(end(5, 1), end(1, 7));
    new.connect(end(1, 3), end(2, 5));
    new.port_mut(end(1, 4)).rate = Rate::parse("1xHDR");
    let changes = diff(&Map::Cables(old), &Map::Cables(new)).unwrap();
    let brief = |line: &String| {
        Vec::from_iter(line.split(' ').filter(|word| !word.starts_with("(0x"))).join(" ").replace('"', "")
    };
    assert_eq!(
        Vec::from_iter(changes.iter().map(brief)),
        [
            "missing host: n0 HCA-1 port 1 on s0 port 1",
            "missing cable: s0 port 3 to s2 port 1",
            "moved host: n1 HCA-1 port 1 on s0 port 2, now s1 port 7",
            "moved cable: s1 port 3 to s2 port 2, now s2 port 5",
            "slowed cable: s1 port 4 to s3 port 2, from 4xHDR to 1xHDR",
        ]
    );
    let moved = SLURM.replace(",login", "").replace("m[1-2]", "m1,login");
    assert_eq!(diff(&map(SLURM), &map(&moved)).unwrap(), ["missing host: m2 on s2", "moved host: login on s0, now s2"]);
}

#[test]
fn host_lists_expand_and_compress() {
    assert_eq!(hostlist::expand("r[1-2]n[09-10]x,a").unwrap(), ["r1n09x", "r1n10x", "r2n09x", "r2n10x", "a"]);
    let random = &mut Rng::with_seed(1);
    for _ in 0..500 {
        let name = |_| format!("{}{:02$}", random.choice(["a", "b-"]).unwrap(), random.u8(8..12), random.usize(..4));
        let names = Vec::from_iter((0..6).map(name).chain(["c".to_owned()]));
        assert_eq!(hostlist::expand(&hostlist::compress(names.iter().map(String::as_str))).unwrap(), names);
    }
}

#[test]
fn the_hierarchy_of_a_fat_tree_has_its_pods() {
    let text = topology_conf(Map::Cables(Plan::three_level_tree(4).fabric()));
    assert_has(&text, "SwitchName=s1 Nodes=n[2-3]\n");
    assert_has(&text, "SwitchName=level1-3 Switches=s[6-7]\nSwitchName=level2-0 Switches=level1-[0-3]\n");
}

#[test]
fn neighbouring_ranks_stay_under_one_switch_unless_they_are_dealt() {
    let hierarchy: Hierarchy = map(SLURM).into_hierarchy().unwrap();
    let hosts = [("n09", 2), ("n1", 1), ("stray", 1), ("M1.example.org", 1), ("n08", 1), ("n2", 1)];
    let place = |by_switch| Vec::from_iter(hierarchy.place(&hosts, by_switch).map(|host| hosts[host].0));
    assert_eq!(place(false), ["n09", "n09", "n08", "M1.example.org", "n1", "n2", "stray"]);
    assert_eq!(place(true), ["n09", "M1.example.org", "n1", "stray", "n09", "n2", "n08"]);
}

#[test]
fn a_domain_counts_only_where_both_names_have_one() {
    let hierarchy = map("SwitchName=a Nodes=n1.east,n2\nSwitchName=b Nodes=n1.west,n3.west").into_hierarchy().unwrap();
    let switches = ["n1.west", "n1.north", "n2.east", "N3"].map(|host| hierarchy.switch_of(host));
    assert_eq!(switches, [Some("b"), None, Some("a"), Some("b")]);
}

#[test]
fn a_file_is_replaced_whole_or_not_at_all() {
    let folder = Folder::new();
    let (path, link) = (folder.write("tables", "old"), folder.path("link"));
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&path, &link).unwrap();
    assert_fails(
        file::replace(&link, |out| out.write_all(&[b'x'; 1 << 17]).and(Err(std::io::Error::other("full")))),
        "full",
    );
    assert_eq!((folder.read("tables"), fs::read_dir(folder.path("")).unwrap().count()), ("old".to_owned(), 2));
    file::replace(&link, |out| out.write_all(b"new")).unwrap();
    assert_eq!(
        (folder.read("tables"), path.metadata().unwrap().permissions().mode() & 0o777),
        ("new".to_owned(), 0o640)
    );
}
