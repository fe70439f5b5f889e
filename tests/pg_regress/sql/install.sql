-- The extension installs in any schema, beside contrib's seg, and leaves nothing behind.
CREATE EXTENSION seg;
CREATE SCHEMA "Other Place";
CREATE EXTENSION segseq SCHEMA "Other Place";
SELECT count(*) FROM "Other Place".increment_config;
DROP EXTENSION segseq;
DROP SCHEMA "Other Place";

-- Also where a backslash in a literal is an escape.
SET standard_conforming_strings = off;
CREATE EXTENSION segseq;
SELECT fields FROM seg_layouts WHERE name = 'twitter';
