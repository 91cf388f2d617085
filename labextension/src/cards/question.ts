import type { Answer, Question } from '../protocol';
import { DiffView } from './diff';
import { button, checkbox, element, textInput } from './dom';
import { StepView } from './plan';

// A second click, meant for the card before, must not approve this one.
const ARMING_MILLISECONDS = 350;

function choices(views: DiffView[]): Partial<Answer> {
  const byPath = <Value>(pick: (view: DiffView) => Value | null) =>
    Object.fromEntries(views.flatMap(view => (pick(view) === null ? [] : [[view.diff.path, pick(view)!]])));
  return {
    skipped: views.filter(view => !view.included).map(view => view.diff.path),
    skipped_hunks: byPath(view => (view.skippedHunks.length ? view.skippedHunks : null)),
    edited: byPath(view => view.editedText),
  };
}

/** The command that follows a card's diffs. */
function commandView(command: string, tick: HTMLInputElement): HTMLElement {
  const heading = element('div', 'cl-diff-heading', element('label', 'cl-diff-path', tick, 'Then run'));
  const node = element('div', 'cl-diff cl-command', heading, element('pre', 'cl-literal', command));
  tick.addEventListener('change', () => node.classList.toggle('cl-skipped', !tick.checked));
  return node;
}

export function questionCard(question: Question, send: (answer: Answer) => void): HTMLElement {
  const views = question.diffs.map(
    diff => new DiffView(diff, question.can_skip_files && question.diffs.length > 1),
  );
  const steps = question.steps.map((step, index) => new StepView(step, index + 1, question.routes));
  const name = question.kind === 'red' ? textInput('text', `Type ${question.must_type} to confirm`) : null;
  const secret = question.kind === 'secret' ? textInput('password', 'Key') : null;
  const reason = question.kind === 'action' ? textInput('text', 'Reason, if you reject (optional)') : null;
  const remember = question.can_remember ? checkbox("Don't ask again this session", false) : null;
  const run = question.command_follows ? checkbox('Then run the command', true) : null;

  const answer = (approved: boolean) => {
    const typed = { reason: reason?.value.trim(), secret: approved ? secret?.value.trim() : undefined };
    const chosen = {
      remember: remember?.checked,
      typed: name?.value,
      steps: steps.map(step => step.answer),
      skip_command: run?.checked === false,
    };
    send({ approved, ...typed, ...(approved && { ...chosen, ...choices(views) }) });
    actions.disabled = true;
  };
  const approve = button(question.approve_label, 'cl-primary', () => answer(true));
  const reject = button(question.reject_label, '', () => answer(false));
  reason?.addEventListener('keydown', event => event.key === 'Enter' && !event.isComposing && reject.click());
  secret?.addEventListener('keydown', event => event.key === 'Enter' && approve.click());
  const actions = element(
    'fieldset',
    'cl-actions',
    secret,
    name,
    approve,
    reject,
    reason,
    remember && element('label', 'cl-remember', remember, "Don't ask again this session"),
  );

  const card = element(
    'section',
    `cl-card ${name ? 'cl-red' : ''}`,
    element('div', 'cl-card-title', question.title),
    !run && question.literal && element('pre', 'cl-literal', question.literal),
    ...[...steps, ...views].map(view => view.node),
    run && commandView(question.literal, run),
    question.explanation && element('div', 'cl-muted', question.explanation),
    ...question.warnings.map(warning => element('div', 'cl-warning', `⚠ ${warning}`)),
    actions,
  );
  Object.assign(card, { role: 'group', ariaLabel: question.title, tabIndex: -1 });

  let armed = false;
  const refresh = () => {
    const kept = [...views.map(view => view.included), ...steps.map(step => step.answer !== null)];
    const isMistyped = name !== null && name.value.trim() !== question.must_type;
    approve.disabled = !armed || isMistyped || (kept.length > 0 && !kept.includes(true));
  };
  card.addEventListener('input', refresh);
  refresh();
  // Counted from each time that it comes into view, since a dialog may open well after it was made.
  let timer = 0;
  const sight = new ResizeObserver(() => {
    if (card.offsetWidth === 0) {
      clearTimeout(timer);
      [timer, armed] = [0, false];
      refresh();
    } else {
      timer ||= window.setTimeout(() => {
        armed = true;
        refresh();
      }, ARMING_MILLISECONDS);
    }
  });
  sight.observe(card);
  return card;
}
