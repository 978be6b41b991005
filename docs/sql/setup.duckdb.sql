-- Reads the stores in DuckDB. First: SET VARIABLE stores = 'stores/*'; SET VARIABLE catalogue = 'bots.json';

-- Spark's names, which the other files use.
CREATE OR REPLACE TEMPORARY MACRO regexp_like(text, pattern) AS regexp_matches(text, pattern);
CREATE OR REPLACE TEMPORARY MACRO array_join(texts, separator) AS array_to_string(texts, separator);

CREATE OR REPLACE TEMPORARY VIEW catalogue AS
SELECT name, operator, verification FROM read_json(getvariable('catalogue'));

CREATE OR REPLACE TEMPORARY VIEW stored_hits AS
SELECT
    make_timestamp(epoch_us(time)) AS time,
    host, url, status, bytes, bot, purpose, verdict, reason, hidden, address,
    filename AS part,
    file_row_number AS part_row,
    -- The URL with its punctuation decoded, so that %2C is a comma.
    url_decode(regexp_replace(
        replace(url, '%', '%25'), '%25(2[124789AC]|3[ACE]|40|5[B-E]|60|7[B-D])', '%\1', 'g'
    )) AS page
FROM read_parquet(getvariable('stores') || '/hits/*/*.parquet', filename = true, file_row_number = true);
