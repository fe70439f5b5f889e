//! The databases of a campaign, and the sequences in each.

use segseq_tests::Conn;

/// Its number is its `segseq.node_id`.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Site {
    TicketA = 1,
    TicketB = 2,
    /// These two share a server, which has a synchronous standby.
    Main = 3,
    Branch = 4,
}

use Site::{Branch, Main, TicketA, TicketB};

impl Site {
    pub const ALL: [Site; 4] = [TicketA, TicketB, Main, Branch];

    pub fn sequences(self) -> impl Iterator<Item = &'static Sequence> {
        SEQUENCES
            .iter()
            .filter(move |sequence| sequence.options_at(self).is_some())
    }
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Kind {
    /// Plain in `Main`, so a range may be taken by hand there.
    Plain,
    AutoIncrement,
    Routable,
    Ticketed,
    Timed,
}

pub struct Sequence {
    pub name: &'static str,
    pub kind: Kind,
    pub shards: i64,
    pub step: i64,
    pub max_step: i64,
    /// Where it exists, with further arguments of `seg_create`.
    homes: &'static [(&'static [Site], &'static str)],
}

const IN_MAIN: &[(&[Site], &str)] = &[(&[Main], "")];
const fn sequence(name: &'static str, kind: Kind, shards: i64, steps: (i64, i64)) -> Sequence {
    Sequence {
        name,
        kind,
        shards,
        step: steps.0,
        max_step: steps.1,
        homes: IN_MAIN,
    }
}

pub const SEQUENCES: [Sequence; 10] = [
    sequence("plain", Kind::Plain, 23, (10_000, 100_000)),
    sequence("step_one", Kind::Plain, 0, (1, 1)),
    sequence("small_step", Kind::Plain, 0, (10, 200)),
    sequence("auto", Kind::AutoIncrement, 0, (50, 1000)),
    sequence("routable", Kind::Routable, 7, (5000, 50_000)),
    Sequence {
        homes: &[(&Site::ALL, ", node_total => 4")],
        ..sequence("striped", Kind::Routable, 3, (5000, 50_000))
    },
    Sequence {
        homes: &[
            (&[TicketA, TicketB], ", node_total => 2"),
            (&[Main, Branch], ", servers => '{ticket_a,ticket_b}'"),
        ],
        ..sequence("ticketed", Kind::Ticketed, 0, (500, 5000))
    },
    Sequence {
        homes: &[
            (&[Main], ""),
            (&[TicketA, TicketB, Branch], ", servers => '{main}'"),
        ],
        ..sequence("central", Kind::Plain, 0, (500, 5000))
    },
    Sequence {
        homes: &[(&Site::ALL, ", layout => 'twitter'")],
        ..sequence("twitter", Kind::Timed, 0, (10_000, 10_000))
    },
    Sequence {
        homes: &[(&[Main], ", layout => 'instagram'")],
        ..sequence("instagram", Kind::Timed, 5, (1000, 1000))
    },
];

/// How many pools a server has room for, and how many idle sequences crowd them out.
pub const POOLS: i64 = 32;
pub const FILLERS: i64 = POOLS + 8;

impl Sequence {
    fn options_at(&self, site: Site) -> Option<&'static str> {
        self.homes
            .iter()
            .find(|(sites, _)| sites.contains(&site))
            .map(|&(_, options)| options)
    }

    /// Creates it, and a table of its name that draws for shard 0. A crash empties the table.
    pub fn create(&self, site: Site, conn: &mut Conn) {
        let Sequence {
            name,
            shards,
            step,
            max_step,
            ..
        } = self;
        let (routable, options) = (self.kind == Kind::Routable, self.options_at(site).unwrap());
        conn.run(&format!(
            "SELECT seg_create('{name}', shards => {shards}, step => {step}, max_offset => {max_step},
                               routable => {routable}{options});
             CREATE UNLOGGED TABLE {name} (id bigint DEFAULT seg_nextval('{name}', 0), batch bigint, line bigint)"
        ));
        if self.kind == Kind::AutoIncrement {
            conn.run(&format!(
                "SELECT seg_attach('{name}', auto_increment => true)"
            ));
        }
    }
}
