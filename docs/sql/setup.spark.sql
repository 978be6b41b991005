-- Reads the stores in Spark. First set their path or URL, and the catalogue's:
-- spark-sql --conf 'spark.botlog.stores=stores/*' --conf spark.botlog.catalogue=bots.json

CREATE OR REPLACE TEMPORARY VIEW catalogue (name STRING, operator STRING, verification STRING)
USING json OPTIONS (path '${spark.botlog.catalogue}', multiLine true);

CREATE OR REPLACE TEMPORARY VIEW stored_hits AS
SELECT
    -- In UTC, whatever the session's zone is.
    timestampadd(SECOND, unix_seconds(time), TIMESTAMP_NTZ '1970-01-01 00:00:00') AS time,
    host, url, status, bytes, bot, purpose, verdict, reason, hidden, address,
    _metadata.file_path AS part,
    _metadata.row_index AS part_row,
    -- The URL with its punctuation decoded, so that %2C is a comma.
    url_decode(regexp_replace(
        replace(replace(url, '%', '%25'), '+', '%2B'), '%25(2[124789AC]|3[ACE]|40|5[B-E]|60|7[B-D])', '%$1'
    )) AS page
FROM parquet.`${spark.botlog.stores}/hits/*/*.parquet`;
