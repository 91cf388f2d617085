import type { Answer, Question } from '../protocol';
import { DiffView } from './diff';
import { button, checkbox, control, element } from './dom';

// A second click, meant for the card before, must not approve this one.
const ARMING_MILLISECONDS = 350;

function textInput(type: 'text' | 'password', label: string): HTMLInputElement {
  const input = control(element('input', 'cl-input'));
  return Object.assign(input, { type, placeholder: label, ariaLabel: label, autocomplete: 'off' });
}

function choices(views: DiffView[]): Partial<Answer> {
  const byPath = <Value>(pick: (view: DiffView) => Value | null) =>
    Object.fromEntries(views.flatMap(view => (pick(view) === null ? [] : [[view.diff.path, pick(view)!]])));
  return {
    skipped: views.filter(view => !view.included).map(view => view.diff.path),
    skipped_hunks: byPath(view => (view.skippedHunks.length ? view.skippedHunks : null)),
    edited: byPath(view => view.editedText),
  };
}

export function questionCard(question: Question, send: (answer: Answer) => void): HTMLElement {
  const views = question.diffs.map(diff => new DiffView(diff, question.diffs.length > 1));
  const secret = question.kind === 'secret' ? textInput('password', 'Key') : null;
  const reason = question.kind === 'action' ? textInput('text', 'Reason, if you reject (optional)') : null;
  const remember = question.can_remember ? checkbox("Don't ask again this session", false) : null;

  const answer = (approved: boolean) => {
    const typed = { reason: reason?.value.trim(), secret: approved ? secret?.value.trim() : undefined };
    send({ approved, ...typed, ...(approved && { remember: remember?.checked, ...choices(views) }) });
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
    approve,
    reject,
    reason,
    remember && element('label', 'cl-remember', remember, "Don't ask again this session"),
  );

  const card = element(
    'section',
    'cl-card',
    element('div', 'cl-card-title', question.title),
    question.literal && element('pre', 'cl-literal', question.literal),
    ...views.map(view => view.node),
    question.explanation && element('div', 'cl-muted', question.explanation),
    ...question.warnings.map(warning => element('div', 'cl-warning', `⚠ ${warning}`)),
    actions,
  );
  Object.assign(card, { role: 'group', ariaLabel: question.title, tabIndex: -1 });

  let armed = false;
  const refresh = () => {
    approve.disabled = !armed || (views.length > 0 && !views.some(view => view.included));
  };
  card.addEventListener('change', refresh);
  refresh();
  setTimeout(() => {
    armed = true;
    refresh();
  }, ARMING_MILLISECONDS);
  return card;
}
