// A verdict's chart: the model's score as the evidence grew, with manual labels marked apart.

import { chart, legend, valuesTable } from "./charts.js";
import { card, count, note, number } from "./dom.js";
import { unitOf } from "./verdicts.js";

const MOST_NUMBERS = 7; // that fit side by side on a phone

const isManual = (step) => step.stage === "manual";

export function scoreCard(found) {
  const unit = unitOf(found);
  const title = `Score by ${unit}s seen`;
  const steps = found.history;
  const scorings = steps.filter((step) => !isManual(step) && step.evidence > 0);
  if (!scorings.length) return steps.length > 0 && card(title, note("The model has given no score yet."));

  const labels = labelsGiven(steps);
  const places = [...new Set([...scorings, ...labels].map((step) => step.evidence))].sort((a, b) => a - b);
  const latest = (some) => places.map((evidence) => some.findLast((step) => step.evidence === evidence));
  const isNumbered = (at) => (places.length - 1 - at) % Math.ceil(places.length / MOST_NUMBERS) === 0;
  const lines = [{ values: latest(scorings).map((step) => step?.score ?? null), tone: "accent" }];
  const marks = latest(scorings).flatMap((step, at) =>
    step ? { at, tone: "accent", text: isNumbered(at) && step.score.toFixed(2) } : [],
  );
  const flags = latest(labels).flatMap((step, at) => (step ? { at, tone: step.label } : []));
  const ticks = places.flatMap((evidence, at) => (isNumbered(at) ? { at, text: number(evidence) } : []));
  const said = scorings.map((step) => `${step.score.toFixed(2)} at ${count(step.evidence, unit)}`).join("; ");
  const flagged = [...new Set(flags.map((flag) => flag.tone))].map((label) => [`dashed ${label}`, `labelled ${label}`]);
  return card(
    title,
    chart({ title: `The model's score: ${said}`, lines, ticks, marks, flags, top: 1 }),
    legend([["accent", "the model's score"], ...flagged]),
    valuesTable(
      { Seen: "", Score: "", Verdict: "" },
      steps.map((step) => row(step, unit)),
    ),
  );
}

// While a label holds, each new verdict repeats it.
function labelsGiven(steps) {
  const verdicts = steps.filter((step) => step.label);
  const repeats = (step, before) => before && isManual(before) && before.label === step.label;
  return verdicts.filter((step, i) => isManual(step) && !repeats(step, verdicts[i - 1]));
}

function row(step, unit) {
  if (isManual(step)) return [count(step.evidence, unit), "", `labelled ${step.label}`];
  return [count(step.evidence, unit), step.score.toFixed(2), step.label ? `${step.stage} ${step.label}` : "no new one"];
}
