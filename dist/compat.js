'use strict';

require('./steps.js').install('compat');
