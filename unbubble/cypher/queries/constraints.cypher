// Every label is prefixed, so that nothing here touches, or is found by, another application's queries.
CREATE CONSTRAINT unbubble_dataset IF NOT EXISTS FOR (n:UnbubbleDataset) REQUIRE n.name IS UNIQUE;
CREATE CONSTRAINT unbubble_copy IF NOT EXISTS FOR (n:UnbubbleCopy) REQUIRE n.copy IS UNIQUE;
CREATE CONSTRAINT unbubble_user IF NOT EXISTS FOR (n:UnbubbleUser) REQUIRE (n.copy, n.id) IS UNIQUE;
CREATE CONSTRAINT unbubble_item IF NOT EXISTS FOR (n:UnbubbleItem) REQUIRE (n.copy, n.row) IS UNIQUE;
CREATE CONSTRAINT unbubble_entity IF NOT EXISTS FOR (n:UnbubbleEntity) REQUIRE (n.copy, n.row) IS UNIQUE;
CREATE INDEX unbubble_item_by_id IF NOT EXISTS FOR (n:UnbubbleItem) ON (n.copy, n.id);
CREATE INDEX unbubble_item_by_edition IF NOT EXISTS FOR (n:UnbubbleItem) ON (n.copy, n.edition);
CREATE INDEX unbubble_entity_by_id IF NOT EXISTS FOR (n:UnbubbleEntity) ON (n.copy, n.id);
CREATE INDEX unbubble_batch IF NOT EXISTS FOR (n:UnbubbleBatch) ON (n.copy, n.logged);
CREATE CONSTRAINT unbubble_join IF NOT EXISTS FOR (n:UnbubbleJoin) REQUIRE (n.dataset, n.visitor) IS UNIQUE;
CREATE INDEX unbubble_join_by_user IF NOT EXISTS FOR (n:UnbubbleJoin) ON (n.dataset, n.user);
CREATE CONSTRAINT unbubble_feedback IF NOT EXISTS FOR (n:UnbubbleFeedback) REQUIRE (n.dataset, n.user, n.item) IS UNIQUE;
CREATE INDEX unbubble_feedback_by_user IF NOT EXISTS FOR (n:UnbubbleFeedback) ON (n.dataset, n.user);
CREATE CONSTRAINT unbubble_erasure IF NOT EXISTS FOR (n:UnbubbleErasure) REQUIRE (n.dataset, n.digest) IS UNIQUE;
CREATE CONSTRAINT unbubble_experiment IF NOT EXISTS FOR (n:UnbubbleExperiment) REQUIRE (n.dataset, n.name) IS UNIQUE;
CREATE CONSTRAINT unbubble_shown IF NOT EXISTS FOR (n:UnbubbleShown) REQUIRE (n.dataset, n.list_id) IS UNIQUE;
CREATE INDEX unbubble_shown_by_user IF NOT EXISTS FOR (n:UnbubbleShown) ON (n.dataset, n.user);
CREATE CONSTRAINT unbubble_survey IF NOT EXISTS FOR (n:UnbubbleSurvey) REQUIRE (n.dataset, n.id) IS UNIQUE
