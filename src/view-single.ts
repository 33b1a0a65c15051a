import type { Archive } from './archive.js';
import type { RegisteredChat } from './registry.js';
import type { Review } from './review-report.js';
import type { Session } from './session.js';
import { showChat, type ChatRequest } from './view-chat.js';
import { describeSite, renderPage } from './view-layout.js';
import { showReview } from './view-review.js';
import { VIEW_WORDS } from './view-words.js';

// The viewer's pages as one file each, to pass on. A problem names paths of this machine, so only the terminal gets it.

export function renderChatFile(
  session: Session,
  archive: Archive,
  chat: RegisteredChat,
  request: Pick<ChatRequest, 'turns' | 'dropped'>,
): string {
  return renderPage(
    session.env,
    { ...describeSite(session, archive), problems: [] },
    showChat(archive, chat, request),
  );
}

export function renderReviewFile(session: Session, archive: Archive, review: Review): string {
  const site = { ...describeSite(session, archive), problems: [] };
  return renderPage(session.env, site, showReview(review, undefined, VIEW_WORDS[site.language]));
}
