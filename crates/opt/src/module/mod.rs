//! Optimizes a whole module in three stages, each of which works on many functions at once.
//!
//! The early stage puts every function into SSA form. The middle stage goes up the call graph,
//! inlining and simplifying. The late stage transforms loops and prepares code for the back end.

mod plan;
mod references;
pub mod streaming;

use planum_ir::*;
use planum_target::{OptLevel, Settings};

use crate::body::{Body, new_body};
use crate::calls::inline::is_candidate;
use crate::memory::summarize;
use crate::module::references::{Node, is_root, retain_live, undefine};
use crate::unit::Template;
use crate::unit::shape::Shape;
use crate::unit::{Finished, Turn, Unit};
use crate::{Options, Report, pipeline};

/// Afterwards the module holds exactly the bodies to emit, ready for a back end.
pub fn optimize(module: &mut Module, settings: &Settings, options: &Options) -> Report {
    let functions = std::mem::take(&mut module.functions);
    if settings.opt_level == OptLevel::O0 {
        module.functions = crate::Streamer::new(*settings).whole_module(module, functions);
        return Report::default();
    }
    let mut report = Report::default();
    let mut unit = Unit::new(module, settings, options);
    unit.recognize_library();
    let mut nodes = for_each(&unit, functions, &mut report, |body, func| {
        body.exchange(func);
        pipeline::early(body);
        Node::new(body.take())
    });
    let is_live = retain_live(module, &mut nodes, is_root);
    plan::gather_facts(&mut unit, &nodes, &is_live);
    let is_absorbed = plan::plan(&mut unit, &nodes);
    let mut nodes = middle_stage(&mut unit, nodes, &is_absorbed, &mut report);
    nodes.retain(|node| module.globals[node.func.id].linkage != Linkage::InlineOnly);
    retain_live(module, &mut nodes, is_root);
    let results = for_each(&unit, nodes, &mut report, |body, node| {
        body.resume(node.func);
        body.turn = Turn::LAST;
        pipeline::late(body);
        (
            Node::new(body.take()),
            std::mem::take(&mut body.new_globals),
        )
    });
    drop(unit);
    let mut nodes = adopt_new_globals(module, results);
    let is_live = retain_live(module, &mut nodes, is_root);
    for (global, is_live) in module.globals.values_mut().zip(is_live) {
        if !is_live || global.linkage == Linkage::InlineOnly {
            undefine(global);
        }
    }
    module.functions = nodes.into_iter().map(|node| node.func).collect();
    report
}

/// Runs the named passes on each function. None sees the body of another, except to inline it.
pub fn run_passes(
    module: &mut Module,
    settings: &Settings,
    options: &Options,
    names: &[&str],
) -> Result<Report, String> {
    let unknown = |name| {
        format!(
            "there is no pass `{name}`; the passes are {}",
            pipeline::pass_names().collect::<Vec<_>>().join(", ")
        )
    };
    let passes: Vec<_> = names
        .iter()
        .map(|&name| pipeline::find(name).ok_or_else(|| unknown(name)))
        .collect::<Result<_, _>>()?;
    let functions = std::mem::take(&mut module.functions);
    let mut report = Report::default();
    let mut unit = Unit::new(module, settings, options);
    unit.recognize_library();
    let nodes = for_each(&unit, functions, &mut report, |body, func| {
        body.exchange(func);
        pipeline::prepare(body);
        Node::new(body.take())
    });
    for (turn, Node { func, .. }) in (0..).zip(&nodes) {
        let shape = Shape::of(func);
        let template = is_candidate(&unit, func.id, &shape).then(|| Template {
            func: func.clone(),
            shape,
            is_absorbed: false,
        });
        unit.facts[func.id].turn = Some(Turn(turn));
        unit.results.push(
            Finished {
                template,
                ..Finished::default()
            }
            .into(),
        );
    }
    let results = for_each(&unit, nodes, &mut report, |body, node| {
        body.resume(node.func);
        body.turn = Turn::LAST;
        pipeline::named(body, &passes);
        (
            Node::new(body.take()),
            std::mem::take(&mut body.new_globals),
        )
    });
    drop(unit);
    module.functions = adopt_new_globals(module, results)
        .into_iter()
        .map(|node| node.func)
        .collect();
    Ok(report)
}

fn middle_stage(
    unit: &mut Unit,
    nodes: Vec<Node>,
    is_absorbed: &[bool],
    report: &mut Report,
) -> Vec<Node> {
    let turn_of = |unit: &Unit, node: &Node| unit.facts[node.func.id].turn.unwrap_or(Turn::FIRST);
    let mut work: Vec<(usize, Node)> = nodes.into_iter().enumerate().collect();
    work.sort_by_key(|(_, node)| turn_of(unit, node));
    let mut done = for_each(unit, work, report, |body, (index, node)| {
        let unit = body.unit;
        body.turn = turn_of(unit, &node);
        let publisher = Publisher(&unit.results[body.turn.0 as usize]);
        if is_absorbed[index] {
            let template = Template {
                shape: Shape::of(&node.func),
                func: node.func,
                is_absorbed: true,
            };
            publisher.publish(Finished {
                template: Some(template),
                ..Finished::default()
            });
            return (index, body.turn, None);
        }
        body.resume(node.func);
        pipeline::middle(body);
        let shape = Shape::of(body);
        let is_called =
            unit.facts[body.id].references > unit.global(body.id).is_some_and(is_root).into();
        let is_known =
            is_called && unit.is_exact(body.id) && !shape.returns_twice && !shape.is_unoptimized;
        let summary = if is_known { summarize(body) } else { None };
        let template = (is_called && is_candidate(unit, body.id, &shape)).then(|| Template {
            func: body.clone(),
            shape,
            is_absorbed: false,
        });
        let returns = |&block: &Block| matches!(body.terminator_op(block), Op::Return(_));
        let never_returns = is_known && !body.layout.iter().any(returns);
        publisher.publish(Finished {
            summary,
            template,
            never_returns,
        });
        (index, body.turn, Some(Node::new(body.take())))
    });
    done.sort_by_key(|&(index, ..)| index);
    // An absorbed body is normally unused by now, but a limit may have kept its caller from taking
    // it.
    let mut take_template = |turn: Turn| unit.results[turn.0 as usize].get_mut()?.template.take();
    let body_of = |(_, turn, node): (usize, Turn, Option<Node>)| {
        let template = take_template(turn);
        node.or_else(|| Some(Node::new(template?.func)))
    };
    done.into_iter().filter_map(body_of).collect()
}

/// Publishes a function's result, or an empty one after a fault, so that no thread waits for ever.
struct Publisher<'a>(&'a std::sync::OnceLock<Finished>);

impl Publisher<'_> {
    fn publish(self, finished: Finished) {
        self.0.get_or_init(|| finished);
    }
}

impl Drop for Publisher<'_> {
    fn drop(&mut self) {
        self.0.get_or_init(Finished::default);
    }
}

/// Adds the variables that passes made to the module. Each function numbered its own from the
/// module's end.
fn adopt_new_globals(module: &mut Module, results: Vec<(Node, Vec<Global>)>) -> Vec<Node> {
    let first_new = module.globals.len();
    let adopt = |(mut node, globals): (Node, Vec<Global>)| {
        if globals.is_empty() {
            return node;
        }
        let shift = module.globals.len() - first_new;
        for global in globals {
            module.globals.push(global);
        }
        for value in (0..node.func.value_count()).map(Value::new) {
            if let Op::Global { global, .. } = node.func.op_mut(value)
                && global.index() >= first_new
            {
                *global = GlobalId::new(global.index() + shift);
            }
        }
        Node::new(node.func)
    };
    results.into_iter().map(adopt).collect()
}

/// Maps `work` over the items. Threads claim them in order, and results and reports keep that
/// order.
fn for_each<'a, T: Send, R: Send>(
    unit: &'a Unit<'a>,
    items: Vec<T>,
    report: &mut Report,
    work: impl Fn(&mut Body<'a>, T) -> R + Sync,
) -> Vec<R> {
    const ITEMS_PER_THREAD: usize = 4;
    let wanted = if unit.options.bisect_limit.is_some() {
        1
    } else {
        unit.options.threads
    };
    let outcomes = planum_base::threads::map(
        wanted.min(items.len() / ITEMS_PER_THREAD),
        items,
        || new_body(unit),
        |body, item| {
            let result = work(body, item);
            (result, std::mem::take(&mut body.report))
        },
    );
    let mut results = Vec::with_capacity(outcomes.len());
    for (result, own_report) in outcomes {
        report.append(own_report);
        results.push(result);
    }
    results
}
